"""Sending sources to the server as one crawl."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from vitrail.client import folders
from vitrail.client.connection import as_text
from vitrail.client.part import Part
from vitrail.client.records import Crawl, ListSummary
from vitrail.client.reporter import Reporter
from vitrail.client.sources import LIST_OPTIONS, ListOptions, Sources, reading
from vitrail.client.sync_folders import describe_folders
from vitrail.errors import BusyError, InputError, VitrailError
from vitrail.redaction import source_name

_FILES_AT_ONCE = 200
_BYTES_AT_ONCE = 16 * 2**20


def submit(client: Part, sources: Sources, options: Mapping[str, Any]) -> Crawl:
    """Return the crawl once the server has every row. `options` are those of the crawl and of its lists."""
    list_options = {name: options.get(name) for name in LIST_OPTIONS}
    if options.get("sync") and not options.get("collection"):
        raise InputError("no_collection", "A sync removes what is not listed, so name its collection.")
    for source in sources.lists:  # A list that cannot be read stops everything before anything is sent.
        try:
            with reading(source, list_options):
                pass
        except InputError as error:
            if error.code != "sitemap_index":  # The server follows that.
                raise
    if options.get("sync"):
        sources.skipped_images = {}
    names = [
        *(s.name for s in sources.lists),
        *sources.list_urls,
        *(p.absolute().name for p in sources.local),
    ]
    name = as_text(source_name((names or ["URLs"])[0]))[:150].strip() or None
    if len(names) > 1:
        name = f"{name} and {len(names) - 1:,} more"
    given = {key: value for key, value in options.items() if value is not None and key not in LIST_OPTIONS}
    path = f"/crawls/{client.api.post('/crawls', {'name': name, **given, 'more': True})['id']}"
    try:
        _send_lists(client, path, sources, list_options)
        if sources.local and not client.api.get(path)["list_error"]:
            _send_files(client, path, sources, options.get("sample"))
            if not options.get("sync"):
                _send_skipped(client, path, sources)
        closing = describe_folders(sources, client.reporter) if options.get("sync") else {}
    except BaseException as error:
        with suppress(VitrailError):
            client.api.post(f"{path}/close", {"error": str(error)[:500] or "The command was interrupted."})
        raise
    if sources.skipped.total():
        client.reporter.note(folders.describe_skipped(sources.skipped))
    crawl = Crawl(client.api.post(f"{path}/close", closing))
    for summary in crawl.lists:
        note_list(summary, client.reporter)
    return crawl


def note_list(source: ListSummary, reporter: Reporter) -> None:
    """Say what was decided in reading a list, as it may have been decided wrongly."""
    name, candidates = source["name"], source["candidates"]
    if encoding := source["encoding"]:
        hint = "" if encoding.startswith(("utf", "ascii")) else " (--encoding can choose another)"
        reporter.note(f"{name}: read the text as {encoding}{hint}.")
    if (column := source["url_column"]) is not None:
        others = f" (--column can choose {', '.join(candidates)})" if candidates else ""
        reporter.note(f'{name}: took the URLs from column "{column}"{others}.')


def _send_lists(client: Part, path: str, sources: Sources, options: ListOptions) -> None:
    def requests() -> Iterator[Any]:
        if sources.image_urls:
            yield client.api.post(f"{path}/lists", {"urls": sources.image_urls, "by_hand": True})
        for url in sources.list_urls:
            yield client.api.post(f"{path}/lists", {"list_url": url, **options})
        for source in sources.lists:
            with source.path.open("rb") as file:
                yield client.api.upload(f"{path}/lists", [("file", source.name, file)], options)

    if count := len(sources.lists) + len(sources.list_urls) + bool(sources.image_urls):
        with client.reporter.progress("Loading lists", count) as update:
            for number, crawl in enumerate(requests(), 1):
                update(number, detail=f"{crawl['total']:,} URLs")
                if not crawl["loading"]:
                    break


def _send_files(client: Part, path: str, sources: Sources, sample: int | None) -> None:
    files = islice(sources.image_files(), sample)
    sent = unchanged = 0
    real_paths: dict[str, str] = {}
    with client.reporter.progress("Sending images") as update:
        while batch := list(islice(files, _FILES_AT_ONCE)):
            offers = [_offer(file, real_paths) for file in batch]
            answer = client.api.post(f"{path}/files", {"files": offers})
            unchanged += len(batch) - len(answer["needed"])
            needed = [(batch[place], offers[place]) for place in answer["needed"]]
            for group in _read_in_groups(needed, answer["max_bytes"], sources):
                _upload(client, path, group)
                sent += len(group)
                update(sent + unchanged)
    client.reporter.note(f"Sent {sent:,} new or changed files; {unchanged:,} were already indexed.")


def _send_skipped(client: Part, path: str, sources: Sources) -> None:
    skipped = (_label(file) | {"problem": why} for file, why in (sources.skipped_images or {}).items())
    while rows := list(islice(skipped, _FILES_AT_ONCE)):
        client.api.post(f"{path}/files", {"files": rows})


def _offer(file: Path, real_paths: dict[str, str]) -> dict[str, Any]:
    """`real_paths` remembers the first path of each inode, which a second mount can show under another."""
    status, offer = file.stat(), _label(file)
    # The change time also shows an edit that kept the size and put the old date back.
    offer["fingerprint"] = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    # These two tell a duplicates job which paths are names of one file.
    metadata, inode = offer["metadata"], f"{status.st_dev}:{status.st_ino}"
    real = as_text(file.resolve()) if file.is_symlink() else metadata["path"]
    if status.st_nlink > 1:
        metadata["inode"] = inode
    else:
        real = real_paths.setdefault(inode, real)
    if real != metadata["path"]:
        metadata["link_to"] = real
    return offer


def _label(file: Path) -> dict[str, Any]:
    file = folders.full_path(file)
    metadata = {"path": as_text(file), "folder": as_text(file.parent.name)}
    return {"url": file.as_uri(), "fingerprint": "unread", "metadata": metadata}


def _read_in_groups(
    files: Iterable[tuple[Path, Any]], max_bytes: int, sources: Sources
) -> Iterator[list[tuple[Any, bytes]]]:
    group: list[tuple[Any, bytes]] = []
    for file, offer in files:
        if file.stat().st_size > max_bytes:
            sources.skipped[f"over the limit of {max_bytes:,} bytes"] += 1
            sources.note_skipped(file, f"It is larger than the limit of {max_bytes:,} bytes.")
            continue
        group.append((offer, file.read_bytes()))
        if sum(len(content) for _, content in group) >= _BYTES_AT_ONCE:
            yield group
            group = []
    if group:
        yield group


def _upload(client: Part, path: str, group: list[tuple[Any, bytes]]) -> None:
    contents = [("contents", "image", content) for _, content in group]
    while True:
        try:
            client.api.upload(f"{path}/files", contents, {"files": [json.dumps(offer) for offer, _ in group]})
        except BusyError:
            time.sleep(0.5)
        else:
            return
