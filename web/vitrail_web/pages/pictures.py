"""A picture's decomposition, drawn for pages. `of` is a stored image's id or a kept query."""

from typing import Any

from flask import Blueprint, Response
from pydantic import BaseModel

from vitrail.fields import Name
from vitrail.search.compare import query_image_of
from vitrail.search.models import Box
from vitrail.vision.analysis.draw import Level, draw_level, encode_png, level_labels
from vitrail.vision.decode import THUMBNAIL_PIXELS
from vitrail.vision.tree.decomposition import Tree, decompose
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

blueprint = Blueprint("pictures", __name__)


class Drawing(BaseModel):
    of: Name
    level: Level = "areas"
    box: Box | None = None

    def tree(self) -> Tree:
        return decompose(query_image_of(current_context(), self.of, self.box).picture(THUMBNAIL_PIXELS))


@blueprint.get("/pictures/<of>/<level>.png")
def level(of: str, level: str) -> Response:
    asked = read_address(Drawing, of=of, level=level)
    return Response(encode_png(draw_level(asked.tree(), asked.level)), mimetype="image/png")


@blueprint.get("/pictures/<of>/<level>.json")
def labels(of: str, level: str) -> dict[str, Any]:
    """Each pixel's part, row by row, so that a script can tell which one was clicked."""
    asked = read_address(Drawing, of=of, level=level)
    parts = level_labels(asked.tree(), asked.level)
    return {"width": parts.shape[1], "height": parts.shape[0], "labels": parts.ravel().tolist()}
