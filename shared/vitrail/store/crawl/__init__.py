"""Crawls and their queue.

`loading` adds rows. Pending URLs wait in `queue`, grouped into `origin_queues`. Workers claim them in
`sessions`, with `permits` for hosts, and `results` stores what came of them. `syncs` and `sync_rows`
let a crawl replace the earlier ones of its collection.
"""
