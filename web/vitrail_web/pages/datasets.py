"""Choosing what goes into a data set, and downloading it."""

import shlex

from flask import Blueprint, render_template, request

from vitrail.catalog.collections import list_collections
from vitrail.catalog.status import status
from vitrail.datasets import actions
from vitrail.datasets.models import DatasetRequest
from vitrail.filters import Filters
from vitrail_web.current import current_context
from vitrail_web.pages.addresses import read_address

_OPTIONS = {"in_class": "class", "q": "words"}

blueprint = Blueprint("datasets", __name__)


@blueprint.get("/datasets/new")
def new() -> str:
    return render_template(
        "datasets/new.html",
        asked=read_address(DatasetRequest),
        filters=[
            name for name in Filters.model_fields if name != "collection" and any(request.args.getlist(name))
        ],
        collections=[one.name for one in list_collections(current_context()).collections],
    )


@blueprint.get("/datasets/<int:id>")
def dataset(id: int) -> str:
    context = current_context()
    found = actions.get(context, id)
    return render_template(
        "datasets/dataset.html",
        dataset=found,
        options=found.request.model_dump(exclude_defaults=True),
        command=_command(found.request),
        workers=found.state != "preparing" or status(context).workers,
    )


def _command(asked: DatasetRequest) -> str:
    """The command that writes the same data set."""
    words = ["vitrail", "export", "--server", request.url_root.rstrip("/"), "--type", asked.type]
    for name, given in asked.model_dump(exclude_defaults=True, exclude={"type"}).items():
        option = f"--{_OPTIONS.get(name, name).replace('_', '-')}"
        for value in given if isinstance(given, list) else [given]:
            words += [option] if value is True else [option, str(value)]
    return shlex.join([*words, "--out", "dataset"])
