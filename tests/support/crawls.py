"""Reading a crawl in tests."""


def rows(system, crawl):
    return system.api.get(f"/crawls/{crawl['id']}/rows", {"limit": 5000})["rows"]


def counts(crawl):
    return tuple(crawl[name] for name in ("total", "pending", "indexed", "failed", "skipped"))
