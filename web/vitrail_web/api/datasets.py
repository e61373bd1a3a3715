"""Data sets for training."""

from flask import Response

from vitrail.datasets import actions, files
from vitrail.datasets.models import Dataset, DatasetRequest
from vitrail.fields import Id, Name
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint, download

blueprint = ApiBlueprint("datasets", __name__)


@blueprint.operation("POST", "/datasets", status=202)
def create_dataset(fields: DatasetRequest) -> Dataset:
    """Choose the samples of a data set from the kept images that pass the filters.

    Once its `state` is `ready`, download its `files`. They stay the same, whatever is added later.
    """
    return actions.start(current_context(), fields)


@blueprint.operation("GET", "/datasets/<int:id>")
def dataset(id: Id) -> Dataset:
    """A data set's state, counts and files."""
    return actions.get(current_context(), id)


@blueprint.operation("GET", "/datasets/<int:id>/files/<path:name>", produces=["application/octet-stream"])
def dataset_file(id: Id, name: Name) -> Response:
    """One of its files, such as `train/00000.tar`. It takes the main token."""
    return download(files.one_file(current_context(), id, name), name, "application/octet-stream")


@blueprint.operation("GET", "/datasets/<int:id>/zip", produces=["application/zip"])
def dataset_zip(id: Id) -> Response:
    """All of it as one zip file. It takes the main token."""
    return download(files.as_zip(current_context(), id), f"dataset-{id}.zip", "application/zip")


@blueprint.operation("DELETE", "/datasets/<int:id>", status=204)
def forget_dataset(id: Id) -> None:
    """Forget the choice of samples. No image is deleted."""
    actions.forget(current_context(), id)
