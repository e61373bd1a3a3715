"""Read lists of image URLs in the forms that people keep them."""

from vitrail.lists.reading import read_list, rows_from_urls
from vitrail.lists.rows import AmbiguousColumnError, ListReading, Row

__all__ = ["AmbiguousColumnError", "ListReading", "Row", "read_list", "rows_from_urls"]
