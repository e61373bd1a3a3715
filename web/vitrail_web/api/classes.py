"""Classes of a collection's images: by rank, by rule, by example and by words."""

from vitrail.classes import column_examples, editing, views
from vitrail.classes.models import (
    Class,
    ClassList,
    ClassName,
    ColumnPreview,
    ColumnRequest,
    ExamplesRequest,
    InCollection,
    KeepRequest,
    LabelledPage,
    LabelsRequest,
    RuleRequest,
    Scatter,
    ScatterRequest,
    Table,
    TableRequest,
    TeachRequest,
    WordsRequest,
)
from vitrail.fields import Id
from vitrail_web.current import current_context
from vitrail_web.plumbing import ApiBlueprint

blueprint = ApiBlueprint("classes", __name__)


@blueprint.operation("GET", "/classes")
def list_classes(fields: InCollection) -> ClassList:
    """A collection's classes, with their counts and the accuracy of the taught ones."""
    return views.list_classes(current_context(), fields)


@blueprint.operation("GET", "/classes/images")
def labelled_images(fields: LabelsRequest) -> LabelledPage:
    """A collection's images, each with its classes and their confidence."""
    return views.labelled_images(current_context(), fields)


@blueprint.operation("GET", "/classes/table")
def integral_table(fields: TableRequest) -> Table:
    """The paper's integral classification of a collection, cut into classes by rank."""
    return views.table(current_context(), fields)


@blueprint.operation("POST", "/classes/kept")
def keep_class(fields: KeepRequest) -> Class:
    """Keep one class of the integral table under a name, to filter by."""
    return editing.keep(current_context(), fields)


@blueprint.operation("POST", "/classes/scatter")
def scatter(fields: ScatterRequest) -> Scatter:
    """Try ranges out: two coefficients of the images, and how many meet the ranges. Nothing is saved."""
    return views.scatter(current_context(), fields)


@blueprint.operation("POST", "/classes/rules")
def save_rule(fields: RuleRequest) -> Class:
    """Create a rule class, or change the ranges of the one with this name."""
    return editing.save_rule(current_context(), fields)


@blueprint.operation("POST", "/classes/words")
def save_words(fields: WordsRequest) -> Class:
    """Create a class from words alone, or change its words. It needs the subject key."""
    return editing.save_words(current_context(), fields)


@blueprint.operation("POST", "/classes/examples")
def teach(fields: TeachRequest) -> ClassList:
    """Make images examples of a class. Once two classes have examples, all other images are classified."""
    return editing.teach(current_context(), fields)


@blueprint.operation("GET", "/classes/examples/from-column")
def preview_column(fields: ColumnRequest) -> ColumnPreview:
    """Say what teaching from a column would do. Nothing changes."""
    return column_examples.preview(current_context(), fields)


@blueprint.operation("POST", "/classes/examples/from-column")
def teach_from_column(fields: ColumnRequest) -> ClassList:
    """Take the examples, and the names of their classes, from a column. What was taught by hand stays."""
    return editing.teach_from_column(current_context(), fields)


@blueprint.operation("DELETE", "/classes/examples")
def forget_examples(fields: ExamplesRequest) -> ClassList:
    """Stop using images as examples."""
    return editing.forget(current_context(), fields)


@blueprint.operation("PATCH", "/classes/<int:id>")
def rename_class(id: Id, fields: ClassName) -> Class:
    """Rename a class."""
    return editing.rename(current_context(), id, fields.name)


@blueprint.operation("DELETE", "/classes/<int:id>")
def delete_class(id: Id) -> None:
    """Delete a class. Its images stay."""
    editing.delete(current_context(), id)
