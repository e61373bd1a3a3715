"""Syncing the collection "shop" in tests."""

import io


def csv_of(urls_by_sku):
    return "sku,url\n" + "".join(f"{sku},{url}\n" for sku, url in urls_by_sku.items())


def start_sync(system, listed, **fields):
    """`listed` is a text, some URLs, or URLs by item."""
    if isinstance(listed, dict):
        listed, fields = csv_of(listed), {"id_column": "sku", **fields}
    text = listed if isinstance(listed, str) else "".join(f"{url}\n" for url in listed)
    return system.api.post("/crawls", {"text": text, "collection": "shop", "sync": True, **fields})


def sync(system, listed, **fields):
    return system.wait_for_crawl(start_sync(system, listed, **fields)["id"])


def open_sync(system, lists, **fields):
    """Start a sync, send it these texts by name, and return its path."""
    crawl = system.api.post("/crawls", {"collection": "shop", "sync": True, "more": True, **fields})
    path = f"/crawls/{crawl['id']}"
    for name, text in lists.items():
        system.api.upload(f"{path}/lists", [("file", name, io.BytesIO(text.encode()))], {})
    return path


def act(system, crawl, action, **fields):
    """Confirm, retry or resume a crawl, and return it once it has stopped running."""
    system.api.post(f"/crawls/{crawl['id']}/{action}", fields)
    return system.wait_for_crawl(crawl["id"])


def held(system):
    """The URL of each row that has an image."""
    return sorted(url for (url,) in system.sql("SELECT url FROM list_rows WHERE image_id IS NOT NULL"))


def result(crawl):
    return crawl["sync_state"], crawl["removed"], crawl["kept"]
