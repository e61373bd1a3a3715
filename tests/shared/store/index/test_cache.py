"""Whatever happens to a machine's copy of the index, or to the stored one, searches stay right."""

import shutil
import tempfile
from pathlib import Path

import pytest
from tests.support.index import SEARCH, add, build_all, layout, recall
from tests.support.shelf import random_keys

from vitrail.store.index import cache


@pytest.fixture
def answers_rightly(index, shelf, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stored = add(shelf, random_keys(0, 400))
    build_all(index)
    return lambda: recall(index, stored, random_keys(1, 3)) >= 0.97


def copies(folder):
    return list(folder.glob("vitrail-index-*/*/*"))


def restart():
    cache._opened.clear()


def test_the_copy_is_private_and_mapped_not_loaded(answers_rightly, tmp_path):
    assert answers_rightly()
    (copy,) = copies(tmp_path)
    assert copy.parents[1].stat().st_mode & 0o077 == 0
    if (maps := Path("/proc/self/maps")).exists():
        assert str(copy) in maps.read_text()


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda copy: shutil.rmtree(copy.parents[1]),
        lambda copy: copy.write_bytes(b""),
        lambda copy: copy.write_bytes(copy.read_bytes()[:-5000] + bytes(5001)),
    ],
    ids=["wiped", "emptied", "overwritten"],
)
def test_a_wiped_or_damaged_copy_heals(answers_rightly, tmp_path, damage, restarted):
    assert answers_rightly()
    damage(*copies(tmp_path))
    if restarted:
        restart()
    assert answers_rightly()


def test_without_a_folder_of_our_own_it_is_kept_in_memory(answers_rightly, tmp_path):
    assert answers_rightly()
    (copy,) = copies(tmp_path)
    copy.unlink()
    copy.parents[1].chmod(0o777)
    restart()
    assert answers_rightly()
    assert copies(tmp_path) == []


@pytest.mark.parametrize(
    "digest", ["digest", "encode(sha256('junk'), 'hex')"], ids=["damaged", "unknown format"]
)
def test_a_stored_file_that_cannot_be_read_is_built_again(answers_rightly, index, shelf, digest):
    shelf.sql(f"UPDATE segment_files SET content = 'junk', digest = {digest}")
    assert answers_rightly()
    assert layout(index).files == []
    assert build_all(index) == [400]
    assert answers_rightly()


def test_the_copies_of_replaced_segments_are_removed(answers_rightly, index, shelf, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_GRACE_SECONDS", -1)
    assert answers_rightly()
    add(shelf, random_keys(2, 400))
    assert build_all(index) == [800]
    with index.database.transaction() as cursor:
        (file,) = cache.open_layout(cursor, SEARCH)[0].files
    assert [copy.name for copy in copies(tmp_path)] == [file.digest]
