"""The parts of one image: measure, extract and split them."""

from typing import Literal

from flask import Response
from pydantic import BaseModel, Field

from vitrail.explore.actions import explore
from vitrail.explore.models import AnalysisAnswer, AnalysisRequest
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.analysis.reports import REPORTS
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, Upload, download, image_body

MEDIA_TYPES = sorted({report.media_type for report in REPORTS.values()})

blueprint = ApiBlueprint("analysis", __name__)


class AnalysisAddress(AnalysisRequest):
    download: Literal["json", "csv", "png", "svg", "mask", "cutout", "skeleton", "settings"] | None = Field(
        None, description="Answer with a file to save. `cutout` is a transparent PNG of the chosen parts."
    )


class AnalysisForm(AnalysisAddress):
    image: Upload | None = Field(None, description="An image file. It is not kept.")


class SettingsForm(BaseModel):
    file: Upload = Field(description="A settings file.")


@blueprint.operation("POST", "/analysis", limit=image_body, produces=MEDIA_TYPES)
def analyze(fields: AnalysisForm) -> AnalysisAnswer | Response:
    """The coefficients and parts of an upload, a stored image or a kept query."""
    return _answer(fields, None if fields.image is None else fields.image.read())


@blueprint.operation("GET", "/analysis", produces=MEDIA_TYPES)
def analyze_stored(fields: AnalysisAddress) -> AnalysisAnswer | Response:
    """The coefficients and parts of a stored image or a kept query."""
    return _answer(fields, None)


@blueprint.operation("POST", "/analysis/settings")
def read_settings(fields: SettingsForm) -> Recipe:
    """Check a settings file, and fill in what it leaves out."""
    return Recipe.parse(fields.file.read())


def _answer(fields: AnalysisAddress, upload: bytes | None) -> AnalysisAnswer | Response:
    found = explore(current_context(), fields, upload)
    if fields.download is None:
        return found.answer()
    report = REPORTS[fields.download]
    name = report.ending.format(level=found.parts.level)
    return download(report.chunks(found.analysis, found.parts), name, report.media_type)
