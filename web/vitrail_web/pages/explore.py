"""Explore: one image at every level, under settings that change as the user moves them."""

import base64
import math
from typing import Any

import numpy as np
from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from numpy.typing import NDArray

from vitrail.errors import TooLargeError
from vitrail.explore.actions import MAX_WORKING_PIXELS, explore
from vitrail.explore.models import AnalysisRequest
from vitrail.vision.analysis.characteristics import COLUMNS
from vitrail.vision.analysis.draw import DRAWN_PIXELS, encode_png
from vitrail.vision.analysis.parts import Parts
from vitrail.vision.analysis.recipe import Recipe
from vitrail.vision.analysis.reports import REPORTS, draw_parts, draw_skeleton
from vitrail.vision.decode import resize
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import here, read_address

ROWS = 25
POINTER_PIXELS = 100_000

blueprint = Blueprint("explore", __name__)


@blueprint.get("/explore")
def index() -> ResponseReturnValue:
    if not request.args.get("of"):
        return render_template("explore/start.html")
    asked = read_address(AnalysisRequest, sort="pixels", descending="sort" not in request.args, limit=ROWS)
    try:
        found = explore(current_context(), asked)
    except TooLargeError:
        # A page that redraws keeps its last result and says why. A new one would have no controls.
        if "X-Requested-With" in request.headers or asked.settings.working_pixels == Recipe().working_pixels:
            raise
        settings = asked.settings.model_dump_json(exclude={"working_pixels"}, exclude_defaults=True)
        return redirect(here(settings=settings, too_large="true"))
    analysis, parts = found.analysis, found.parts
    return render_template(
        "explore/index.html",
        asked=found.request,
        max_megapixels=MAX_WORKING_PIXELS // 10**6,
        answer=found.answer(),
        defaults=Recipe().model_dump(mode="json", exclude={"level", "where"}),
        columns=parts.columns,
        all_columns=COLUMNS,
        chosen_pixels=int(parts["pixels"].sum()),
        size_counts=analysis.size_counts().tolist(),
        pictures={
            "level": _inline(draw_parts(parts)),
            "cutout": _inline(parts.cutout()),
            "skeleton": _inline(draw_skeleton(analysis.skeleton())),
        },
        pointer_map=_pointer_map(parts),
        downloads=_downloads(asked),
    )


def _inline(pixels: NDArray[np.uint8]) -> dict[str, Any]:
    """Pictures travel inside the page, so that they can never be older or newer than its numbers."""
    if pixels.shape[0] * pixels.shape[1] > DRAWN_PIXELS:
        pixels = resize(pixels, DRAWN_PIXELS)
    png = base64.b64encode(encode_png(pixels)).decode()
    return {"width": pixels.shape[1], "height": pixels.shape[0], "data-png": png}


def _pointer_map(parts: Parts) -> dict[str, Any]:
    """Which part lies under the pointer: runs of one label, row by row, and where each starts."""
    labels = parts.labels()
    step = math.ceil(math.sqrt(labels.size / POINTER_PIXELS))
    labels = labels[::step, ::step]
    starts = np.flatnonzero(np.diff(labels.ravel(), prepend=-2))
    height, width = labels.shape
    return {
        "width": width,
        "height": height,
        "starts": starts.tolist(),
        "ids": labels.ravel()[starts].tolist(),
    }


def _downloads(asked: AnalysisRequest) -> dict[str, str]:
    fields: dict[str, Any] = {name: request.args.get(name) for name in AnalysisRequest.model_fields}
    fields |= {"sort": asked.sort, "descending": asked.descending, "offset": None, "limit": None}
    return {kind: url_for("api.analysis.analyze_stored", download=kind, **fields) for kind in REPORTS}
