"""Names that do not fit a path, or are not text."""

import os
from urllib.parse import quote

from tests.support.shelf import random_keys

from vitrail.client.connection import as_text

IN_A_PATH = ["a\nb", "a\r\n", "a", "/a", "a//b/", "50% ?#", "-"]
ONLY_IN_A_QUERY = ["..", ".", "a/../b", "a/neighbors"]


def test_every_item_can_be_reached(index_client, shelf):
    names = IN_A_PATH + ONLY_IN_A_QUERY
    for seed, name in enumerate(names):
        shelf.add_keys(random_keys(seed, 1), item=name)
    asked = [(name, quote(name, safe=""), {}) for name in IN_A_PATH] + [(n, "-", {"item": n}) for n in names]

    for name, path, query in asked:
        assert index_client.get(f"/api/v1/items/{path}", query_string=query).json["item"] == name
        found = index_client.get(f"/api/v1/items/{path}/neighbors", query_string=query).json["results"]
        assert {result["item"] for result in found} == set(names) - {name}


def test_file_names_that_are_not_utf_8_stay_distinct():
    names = [b"caf\xe9", b"caf\xe8", b"caf\\xe9\xe8", b"caf\xe9\xe8", "café\\".encode()]
    shown = [r"caf\xe9", r"caf\xe8", r"caf\\xe9\xe8", r"caf\xe9\xe8", "café\\"]
    assert [as_text(os.fsdecode(name)) for name in names] == shown
