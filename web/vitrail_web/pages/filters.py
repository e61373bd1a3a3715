"""What the filter menu offers."""

from vitrail.catalog.collections import list_collections
from vitrail.classes.views import filter_names
from vitrail.crawls.progress import CrawlsRequest, list_crawls
from vitrail.filters import Filters
from vitrail.flags import FLAGS
from vitrail.vision.decode.formats import FORMATS
from vitrail_web.current import current_context
from vitrail_web.pages.formats import flag_label

_SHAPES = ("landscape", "portrait", "square")


def filter_choices(filters: Filters) -> dict[str, list[tuple[object, str]]]:
    """Values and labels by filter.

    The current value is always included, or submitting the form would lose it.
    """
    context = current_context()
    choices: dict[str, dict[object, str]] = {
        "collection": {each.name: each.name for each in list_collections(context).collections},
        "in_class": {name: name for name in filter_names(context, filters.collection)},
        "crawl": {
            each.id: f"{each.id}: {each.name}" for each in list_crawls(context, CrawlsRequest()).crawls
        },
        "orientation": {shape: shape.capitalize() for shape in _SHAPES},
        "format": {name: name.upper() for name in FORMATS},
    }
    for name, labels in choices.items():
        if (value := getattr(filters, name)) is not None:
            labels.setdefault(value, str(value))
    flags: dict[object, str] = {"any": "Any flag"} | {flag: flag_label(flag) for flag in FLAGS}
    choices |= {"flag": flags}
    return {name: list(labels.items()) for name, labels in choices.items()}
