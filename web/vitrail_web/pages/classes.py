"""The classes of a collection: the list, the integral table, the rule editor and teaching."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from vitrail.catalog.collections import list_collections
from vitrail.classes import views
from vitrail.classes.models import InCollection, LabelsRequest, ScatterRequest, TableRequest
from vitrail.classes.rules import Coefficient
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address
from vitrail_web.pages.collections import MAX_COVERS
from vitrail_web.pages.plot import draw_scatter

PAGE = 60
SHOWN_MATCHES = 24

blueprint = Blueprint("classes", __name__, url_prefix="/classes")


def _about_a_collection(view: Callable[[], dict[str, Any]]) -> Callable[[], ResponseReturnValue]:
    """Render the view's template. An address that names no collection goes on to the largest."""

    @wraps(view)
    def page() -> ResponseReturnValue:
        context = current_context()
        collections = list_collections(context).collections
        if not collections:
            return render_template("classes/none.html")
        if not request.args.get("collection"):
            largest = max(collections, key=lambda each: each.images)
            return redirect(url_for(f".{view.__name__}", collection=largest.name))
        scope = read_address(InCollection)
        return render_template(
            f"classes/{view.__name__}.html",
            collection=scope.collection,
            collections=collections,
            listed=views.list_classes(context, scope),
            **view(),
        )

    return page


@blueprint.get("")
@_about_a_collection
def index() -> dict[str, Any]:
    context, scope = current_context(), read_address(InCollection)
    names = views.filter_names(context, scope.collection)[:MAX_COVERS]
    asked = (LabelsRequest(collection=scope.collection, in_class=name, limit=3) for name in names)
    return {"covers": {each.in_class: views.labelled_images(context, each).images for each in asked}}


@blueprint.get("/table")
@_about_a_collection
def table() -> dict[str, Any]:
    asked = read_address(TableRequest, limit=PAGE)
    return {"asked": asked, "page": views.table(current_context(), asked)}


@blueprint.get("/rules")
@_about_a_collection
def rules() -> dict[str, Any]:
    names = get_args(Coefficient)
    given = {
        name: {end: at for end in ("min", "max") if (at := request.args.get(f"{name}_{end}"))}
        for name in names
    }
    asked = read_address(ScatterRequest, ranges={name: ends for name, ends in given.items() if ends})
    scatter = views.scatter(current_context(), asked)
    inside = [point.id for point in scatter.points if point.inside]
    shown = inside[:: len(inside) // SHOWN_MATCHES + 1]
    matches = views.labelled_images(current_context(), LabelsRequest(collection=asked.collection, id=shown))
    return {
        "asked": asked,
        "coefficients": [(name, name) for name in names],
        "scatter": scatter,
        "plot": draw_scatter(scatter.points, asked),
        "matches": matches.images if shown else [],
    }


@blueprint.get("/teach")
@_about_a_collection
def teach() -> dict[str, Any]:
    context, asked = current_context(), read_address(LabelsRequest, limit=PAGE)
    return {
        "asked": asked,
        "page": views.labelled_images(context, asked),
        "columns": [(name, name) for name in views.metadata_columns(context, asked)],
    }
