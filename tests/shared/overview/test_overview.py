import numpy as np
import pytest
from tests.support.jobs import finish_jobs, take_steps
from tests.support.shelf import random_keys

from vitrail.overview import passes
from vitrail.store.index import subject_keys

KINDS = random_keys(0, 4)


def kind(number, count, seed=1):
    return random_keys([seed, number], count, around=KINDS[number], spread=0.02)


@pytest.fixture
def shop(shelf):
    """Three kinds of picture, and one stray."""
    wide = {"width": 600, "height": 300, "format": "png", "flag_scores": {"dark": 0.9}}
    ids = [
        shelf.add_keys(kind(0, 18), collection="shop", metadata={"brand": "Acme", "tags": ["a", "b", "a"]}),
        shelf.add_keys(
            kind(1, 12), collection="shop", metadata={"brand": "Bolt, Inc.", "year": 1999}, shape=wide
        ),
        shelf.add_keys(kind(2, 8), collection="shop", metadata={"brand": "", "tags": "a", "year": "1999"}),
        shelf.add_keys(random_keys(5, 1), collection="shop", metadata={"caption": "unique"}),
    ]
    shelf.hold(ids[0][:2], collection="shop", url="http://mirror.example/a.jpg", metadata={"brand": "Acme"})
    shelf.hold(ids[1][:3], collection="other", metadata={"brand": "Acme"})
    return ids


@pytest.fixture
def audit(index_client):
    return lambda name="shop": index_client.get("/api/v1/audit", query_string={"collection": name}).json


@pytest.fixture
def behind(index_client):
    def behind(bar):
        page = index_client.get("/api/v1/images", query_string=bar["filters"] | {"limit": 1000}).json
        return sorted(image["id"] for image in page["images"])

    return behind


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(passes, "SMALL", 10)
    monkeypatch.setattr(passes, "BATCH", 13)


def counts(bars):
    return {bar["label"]: bar["images"] for bar in bars if bar["images"]}


def all_bars(found):
    charts = [found[name] for name in ("sizes", "shapes", "formats", "hosts", "flags", "groups")]
    charts += [column["common"] for column in found["metadata"]]
    alone = [found["flagged"], found["outliers"], found["duplicates"]["repeated"]]
    return [bar for chart in charts for bar in chart] + alone


def test_it_counts_images_and_finds_groups_and_outliers(audit, behind, shop):
    found = audit()
    assert (found["current"], found["images"], found["flagged"]["images"]) == (True, 39, 39)
    assert counts(found["flags"])["dark"] == 12
    assert counts(found["sizes"]) == {"1 to 63": 27, "256 to 511": 12}
    assert counts(found["formats"]) == {"raw": 27, "png": 12}
    assert counts(found["hosts"]) == {"images.example": 39, "mirror.example": 2}
    assert {column["field"]: counts(column["common"]) for column in found["metadata"]} == {
        "brand": {"Acme": 18, "Bolt, Inc.": 12},
        "tags": {"a": 26, "b": 18},
        "year": {"1999": 20},
    }
    assert behind(found["duplicates"]["repeated"]) == sorted(shop[0][:2])
    assert behind(found["outliers"]) == found["outliers"]["examples"] == shop[3]
    for group, members in zip(found["groups"], shop[:3], strict=True):
        assert set(behind(group)) - set(shop[3]) == set(members)
        assert set(group["examples"]) <= set(behind(group))


def test_every_bar_leads_to_as_many_images_as_it_shows(audit, behind, shelf, shop):
    audit()
    shelf.remove(shop[0][:5])
    for bar in all_bars(audit()):
        assert len(behind(bar)) == bar["images"], bar


def test_workers_count_a_large_collection_and_keep_its_groups(index, audit, behind, shelf, shop, large):
    passes.schedule_overviews(index)
    take_steps(index, 2)
    assert (audit()["made_at"], audit()["images"], audit()["counting"]) == (None, 0, True)
    finish_jobs(index)
    first = audit()
    assert (first["current"], first["images"]) == (True, 39)

    added = shelf.add_keys(kind(2, 3, seed=2), collection="shop")
    shelf.remove(shop[1][:2])
    assert (audit()["current"], audit()["images"]) == (False, 39)
    finish_jobs(index)
    second = audit()
    assert (second["current"], second["images"]) == (True, 40)
    assert set(behind(first["groups"][2])) - set(shop[3]) == {*shop[2], *added}
    for bar in all_bars(second):
        assert len(behind(bar)) == bar["images"], bar


def test_groups_go_by_the_subject_key_once_most_images_have_it(index, audit, behind, shop):
    def add_subjects(ids):
        with index.database.transaction() as cursor:
            version = subject_keys.activate(cursor, "fingerprint", "model", 3, [])
            subject_keys.add(cursor, version, {one: np.eye(3, dtype=np.float32)[one % 3] for one in ids})
        return audit()

    assert add_subjects(shop[2])["grouped_by"] == "structure"
    found = add_subjects(shop[0] + shop[1])
    assert (found["grouped_by"], found["ungrouped"], found["current"]) == ("subject", 1, False)
    found = add_subjects(shop[3])
    assert found["current"]
    assert sorted(list({one % 3 for one in behind(group)}) for group in found["groups"]) == [[0], [1], [2]]


def test_a_pass_starts_over_when_a_crash_has_emptied_its_tables(index, audit, shelf, shop, large):
    audit()
    take_steps(index, 3)
    shelf.sql("TRUNCATE overviews, overview_counts, overview_images")
    finish_jobs(index)
    assert audit()["images"] == 39


def test_it_says_when_images_wait_for_their_flags(index, audit, shelf, shop):
    shelf.sql("UPDATE images SET blurry_score = NULL WHERE id = %s", shop[3][0])
    assert (audit()["current"], audit()["unchecked"]) == (False, 1)
    finish_jobs(index)
    assert (audit()["current"], audit()["unchecked"]) == (True, 0)


@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_a_collection_may_be_empty_or_all_alike(audit, shelf, count):
    shelf.crawl("shop")
    if count:
        shelf.add_keys(np.repeat(KINDS[:1], count, axis=0), collection="shop")
    found = audit()
    assert found["current"]
    assert found["images"] == sum(group["images"] for group in found["groups"]) == count


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [({"group": 1}, 400, "name the collection"), ({"group": 9, "collection": "shop"}, 404, "no group 9")],
)
def test_a_group_that_does_not_exist_is_an_error(index_client, audit, shop, fields, status, words):
    audit()
    answer = index_client.get("/api/v1/images", query_string=fields)
    assert answer.status_code == status
    assert words in answer.json["error"]["message"]
