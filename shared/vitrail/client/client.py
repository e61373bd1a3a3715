"""`vitrail.Client`."""

import os
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from vitrail.client.administration import Collections, Fleet, Jobs, Rekey, Status
from vitrail.client.audit import Audit
from vitrail.client.classes import Classes
from vitrail.client.connection import DEFAULT_SERVER, Connection
from vitrail.client.crawls import Crawls, require_success
from vitrail.client.datasets import DATASET_TYPES, Dataset, Datasets
from vitrail.client.duplicates import Duplicates
from vitrail.client.paging import Listing, Page
from vitrail.client.part import Part
from vitrail.client.queries import Query, name_for_server, search_fields, with_box
from vitrail.client.records import (
    Comparison,
    Crawl,
    FilterField,
    Image,
    ImageDetails,
    Item,
    Removal,
    Result,
    Source,
)
from vitrail.client.reporter import Reporter
from vitrail.client.saving import Destination, Location, export_type, save
from vitrail.errors import InputError

if TYPE_CHECKING:
    from vitrail.client.dedupe import Deduped

_PAGE = 1000


class Client(Part):
    """Does what the commands do. Keyword arguments are the API's fields, and an unknown one is refused.

    `server` and `token` default to VITRAIL_SERVER and VITRAIL_TOKEN. A failure raises one of
    `vitrail.errors`, with the API's `code` and message. `api` makes plain requests.
    """

    def __init__(
        self, server: str | None = None, token: str | None = None, *, reporter: Reporter | None = None
    ) -> None:
        server = server or os.environ.get("VITRAIL_SERVER") or DEFAULT_SERVER
        super().__init__(Connection(server, token or os.environ.get("VITRAIL_TOKEN")), reporter or Reporter())
        self.server = self.api.server
        self.classes = Classes(self.api, self.reporter)
        self.collections = Collections(self.api, self.reporter)
        self.crawls = Crawls(self.api, self.reporter)
        self.datasets = Datasets(self.api, self.reporter)
        self.duplicates = Duplicates(self.api, self.reporter)
        self.jobs = Jobs(self.api, self.reporter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.api.close()

    def add(
        self,
        *sources: Location | Sequence[Location],
        wait: bool = False,
        timeout: float | None = None,
        urls_are_lists: bool = False,
        **options: Any,
    ) -> Crawl:
        """Index lists, URLs, image files and folders as one crawl.

        With `wait`, return the crawl when it has ended, and raise if it failed as a whole.
        """
        from vitrail.client.sources import sort_out
        from vitrail.client.submitting import submit

        with sort_out(sources, urls_are_lists=urls_are_lists) as found:
            crawl = submit(self, found, options)
        if wait:
            require_success(crawl := self.crawls.wait(crawl, timeout))
        return crawl

    def search(self, *images: "Query | Sequence[int]", **fields: Any) -> Page[Result]:
        """The best `limit` results for one image, for several stored ones, for an `item` or for `text`."""
        fields = search_fields(self.api, images, fields)
        return Listing(self.api, "/search", fields, "results", Result, _PAGE).page()

    def save_search(self, *images: "Query | Sequence[int]", out: Destination, **fields: Any) -> None:
        """Write the results of a search as CSV, with their metadata."""
        fields = search_fields(self.api, images, fields) | {"download": "csv"}
        save(self.api.download("/search", fields), out, self.reporter)

    def compare(self, a: Query, b: Query, **fields: Any) -> Comparison:
        names = {"a": name_for_server(self.api, a), "b": name_for_server(self.api, b)}
        return Comparison(self.api.get("/compare", with_box(fields) | names))

    def browse(self, q: str | None = None, **fields: Any) -> Listing[Image]:
        """The images that pass the filters. `q` is words that the URL, item or metadata must hold."""
        return Listing(self.api, "/images", {"q": q, **fields}, "images", Image, _PAGE)

    def fields(self, collection: str | None = None) -> list[FilterField]:
        """What the filter `where` can name."""
        return [FilterField(one) for one in self.api.get("/fields", {"collection": collection})["fields"]]

    def image(self, image_id: int) -> ImageDetails:
        return ImageDetails(self.api.get(f"/images/{image_id}"))

    def sources(self, image_id: int, **fields: Any) -> Listing[Source]:
        return Listing(self.api, f"/images/{image_id}/sources", fields, "sources", Source, _PAGE)

    def thumbnail(self, image_id: int) -> bytes:
        """A JPEG file."""
        return b"".join(self.api.download(f"/images/{image_id}/thumbnail"))

    def picture(self, image_id: int) -> bytes:
        """A JPEG file made from the kept copy, or the thumbnail if none is kept."""
        return b"".join(self.api.download(f"/images/{image_id}/picture"))

    def item(self, item: str, collection: str | None = None) -> Item:
        return Item(self.api.get("/items/-", {"item": item, "collection": collection}))

    @overload
    def export(
        self, out: Location, *, type: Literal["webdataset", "imagefolder"], **fields: Any
    ) -> Dataset: ...
    @overload
    def export(self, out: Destination, *, type: str | None = None, **fields: Any) -> Dataset | None: ...
    def export(self, out: Any, *, type: str | None = None, **fields: Any) -> Dataset | None:
        """Write a line for each source of each image that passes the filters, or a data set of them."""
        if type in DATASET_TYPES:
            return self.datasets.write(out, type=type, **fields)
        save(self.api.download("/export", fields | {"type": export_type(out, type)}), out, self.reporter)
        return None

    def dedupe(self, *sources: Location | Sequence[Location], out: Destination, **options: Any) -> "Deduped":
        """Write the rows of the sources to `out`, each marked with its outcome, group and keep."""
        from vitrail.client.dedupe import dedupe

        return dedupe(self, sources, out, **options)

    def delete(self, *, dry_run: bool = False, **target: Any) -> Removal:
        """Delete an `image`, `url`, `host`, `item`, `crawl` or `collection`, or a list of one kind.

        With a URL, a host or an item, `collection` says where. `dry_run` only tells what would go.
        """
        given = {
            kind: dict.fromkeys(names) if isinstance(names, list | tuple | set) else [names]
            for kind, names in target.items()
        }
        if unnamed := [kind for kind, names in given.items() if {None, ""} & {*names}]:
            # Leaving it out would widen the deletion, as from an item to its collection.
            raise InputError("invalid_request", f"The {unnamed[0]} to delete has no name.")
        requests = [dict(zip(given, names, strict=True)) for names in product(*given.values())]
        # Look at all of them first, so that nothing goes if one is misspelled.
        answers = [self.api.get("/removal", one) for one in requests if dry_run or len(requests) > 1]
        if not dry_run:
            answers = [self.api.post("/removal", one) for one in requests]
        counts = {
            name: sum(one[name] for one in answers) for name in ("rows", "urls", "images", "kept_images")
        }
        changed = sorted({name for one in answers for name in one["collections"]})
        return Removal(summary=" ".join(one["summary"] for one in answers), collections=changed, **counts)

    def audit(self, collection: str | None = None, *, wait: bool = True) -> Audit:
        """What a collection holds. Without `wait`, a large one's figures may be old or missing."""

        def ask() -> Audit:
            return Audit(self.api.get("/audit", {"collection": collection}))

        first = ask()
        if not (wait and first.counting):
            return first
        return self._when_ready(ask, lambda now: not now.counting or now.made_at != first.made_at)

    def status(self) -> Status:
        return Status(self.api.get("/status"))

    def workers(self) -> Fleet:
        return Fleet(self.api.get("/workers"))

    def rekey(self, *, refetch: bool = False, wait: bool = False, timeout: float | None = None) -> Rekey:
        """Move the index to the newest key version."""
        latest = Rekey(self.api.post("/rekey", {"refetch": refetch}))
        if wait:
            with self.reporter.progress("Rekeying", 100) as update:
                updates = self._follow("/rekey", latest, lambda now: now.stage != "idle", timeout)
                for latest in updates:
                    update(int(100 * latest.progress), detail=latest.stage)
        return latest
