"""A stack that is upgraded to a release with a second key version."""

import json
import signal

from tests.support.hosts import jpeg, status
from tests.support.stack import wait_for

# Each later version drops two dimensions, so a comparison across versions could not go unnoticed.
NEXT_RELEASE = """
import sys

if {"web", "worker", "vitrail_worker.crawl.isolation"} & set(sys.orig_argv):
    from dataclasses import replace

    from vitrail.search import index_builder
    from vitrail.vision.versions import KEY_VERSIONS

    index_builder.LONGEST_TAIL = 30
    newest = max(KEY_VERSIONS)
    first = KEY_VERSIONS[newest]
    for step in range(1, %d + 1):

        def describe(picture, step=step):
            image = first.describe(picture)
            return replace(image, key=image.key[: -2 * step], version=newest + step)

        dimensions = first.dimensions - 2 * step
        KEY_VERSIONS[newest + step] = first._replace(dimensions=dimensions, describe=describe)
"""


def best_match(stack, seed, mode="similar"):
    answer = stack.api.upload("/search", [("image", "query.jpg", jpeg(seed))], {"mode": mode})
    return answer["results"][0]["urls"]


def key_counts(stack):
    tables = ("search_keys", "copy_keys", "coefficient_keys")
    return {tuple(stack.sql(f"SELECT version, count(*) FROM {table} GROUP BY version")) for table in tables}


def indexed_versions(stack):
    """The key version of each index segment."""
    return [version for (version,) in stack.sql("SELECT version FROM segments WHERE built")]


def test_an_index_moves_to_each_new_version_while_it_answers(start_stack, start_host, tmp_path):
    host = start_host()
    release = tmp_path / "sitecustomize.py"
    release.write_text(NEXT_RELEASE % 1)
    stack = start_stack(
        env={"PYTHONPATH": tmp_path, "VITRAIL_LEASE_SECONDS": 3, "PYTHONDONTWRITEBYTECODE": 1}
    )
    stack.crawl(host.urls(range(40)))
    coefficients = stack.sql("SELECT id, ia, d FROM images ORDER BY id")
    old = stack.api.get("/rekey")["version"]
    wait_for(lambda: indexed_versions(stack) == [old] * 3)

    # By fetching again: one URL is gone and one has changed, so those two are left to their thumbnails.
    host.routes, host.delay = {"/1.jpg": status(404), "/2.jpg": jpeg(99)}, 1
    host.asked.clear()
    stack.api.post("/rekey", {"refetch": True})
    wait_for(lambda: host.paths)
    assert best_match(stack, 7) == host.urls([7])
    assert stack.api.get("/rekey")["version"] == old
    host.delay = 0
    stack.crawl(host.urls([40]))
    assert json.loads(stack.cli("rekey", "--wait", "--json").stdout)["version"] == old + 1
    assert indexed_versions(stack).count(old + 1) == 3
    assert set(host.paths) == {f"/{seed}.jpg" for seed in range(41)}
    wait_for(lambda: key_counts(stack) == {((old + 1, 41),)} and len(stack.sql("TABLE key_versions")) == 1)
    assert indexed_versions(stack) == [old + 1] * 3
    assert [one["name"] for one in stack.api.get("/collections")["collections"]] == ["default"]

    # From thumbnails, after a worker took images on and died with them.
    release.write_text(NEXT_RELEASE % 2)
    stack.stop(signal.SIGTERM)
    stack.start()
    host.asked.clear()
    with stack.hold_down("worker"):
        stack.api.post("/rekey")
        stack.sql("UPDATE jobs SET stage = 'describing', parallel = true, position = 20")
    assert f"key version {old + 2}, the newest" in stack.cli("rekey", "--wait").stdout
    wait_for(lambda: key_counts(stack) == {((old + 2, 41),)})
    assert host.asked == []
    assert {best_match(stack, 2, mode)[0] for mode in ("similar", "copies", "coefficients")} == {
        *host.urls([2])
    }
    assert stack.sql("SELECT id, ia, d FROM images ORDER BY id")[:40] == coefficients
