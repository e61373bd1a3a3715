"""Read lists of image URLs in the forms that people keep them."""

from vitrail.lists.reading import named_sitemaps, read_list, read_sitemaps, rows_from_urls
from vitrail.lists.rows import AmbiguousColumnError, ListReading, Row, SitemapIndexError

__all__ = [
    "AmbiguousColumnError",
    "ListReading",
    "Row",
    "SitemapIndexError",
    "named_sitemaps",
    "read_list",
    "read_sitemaps",
    "rows_from_urls",
]
