import pytest
from tests.support.classes import add_with_areas
from tests.support.jobs import finish_jobs

AREAS = [n * 7 % 30 + 1 for n in range(30)]


@pytest.fixture
def by_areas(shelf):
    add_with_areas(shelf, [5, 25], collection="other")
    return dict(zip(AREAS, add_with_areas(shelf, AREAS), strict=True))


def all_rows(api, **fields):
    rows, cursor = [], None
    while True:
        page = api("GET", "/classes/table", limit=7, cursor=cursor, **fields)
        rows += page["rows"]
        if not (cursor := page["next"]):
            return rows


def test_the_table_pages_through_the_collection_finest_first(api, by_areas):
    rows = all_rows(api, classes=3)
    assert [row["image"]["id"] for row in rows] == [by_areas[n] for n in range(30, 0, -1)]
    assert [row["places"]["integral"] for row in rows] == list(range(1, 31))
    assert [row["label"] for row in rows] == ["1"] * 10 + ["2"] * 10 + ["3"] * 10


@pytest.mark.parametrize("descending", [False, True])
def test_the_table_sorts_by_any_column_within_any_class(api, by_areas, descending):
    whole = all_rows(api, classes=2, split=2)
    for sort, label in [("M", None), ("D", None), ("D", "1"), ("IA", "2a"), ("K123_MC", "2b")]:
        rows = all_rows(api, classes=2, split=2, sort=sort, label=label, descending=descending)
        expected = [row for row in whole if label in (None, row["label"])]
        assert rows
        assert rows == sorted(expected, key=lambda row: row["coefficients"][sort], reverse=descending)


def test_a_cursor_keeps_to_its_ranking_while_the_collection_changes(api, shelf, by_areas):
    first = api("GET", "/classes/table", limit=20)
    (finest,) = add_with_areas(shelf, [99])
    shelf.remove([by_areas[5]])
    assert api("GET", "/classes/table")["rows"][0]["image"]["id"] == finest
    rest = api("GET", "/classes/table", cursor=first["next"])
    assert [row["coefficients"]["IA"] for row in rest["rows"]] == [10, 9, 8, 7, 6, 4, 3, 2, 1]
    assert not rest["current"]


def test_a_worker_ranks_and_samples_a_large_collection(api, index, by_areas, large):
    assert api("GET", "/classes/table")["ranking"] is None
    assert not api("POST", "/classes/scatter")["ready"]
    finish_jobs(index)
    assert len(all_rows(api)) == 30
    plot = api("POST", "/classes/scatter", ranges={"IA": {"min": 16}})
    assert (plot["sampled"], len(plot["points"]), plot["inside"], plot["images"]) == (True, 5, 18, 30)


def test_a_kept_class_is_a_filter(api, members, by_areas):
    ranking = api("GET", "/classes/table", classes=3)["ranking"]
    for label, areas in [("1", range(21, 31)), ("3", range(1, 11))]:
        assert api("POST", "/classes/kept", ranking=ranking, label=label, name="kept")["images"] == 10
        assert members("kept") == sorted(by_areas[n] for n in areas)
    results = api("POST", "/search", id=by_areas[30], in_class="kept")["results"]
    assert sorted(result["id"] for result in results) == members("kept")


def test_a_rule_holds_what_the_plot_counted_and_follows_changes(api, index, shelf, members, by_areas):
    ranges = {"IA": {"min": 10, "max": 20}, "M": {"max": 2000}}
    assert api("POST", "/classes/scatter", ranges=ranges)["inside"] == 6
    assert api("POST", "/classes/rules", name="middling", ranges=ranges)["images"] == 6
    assert members("middling") == sorted(by_areas[n] for n in range(15, 21))

    api("POST", "/classes/rules", name="middling", ranges={"IA": {"min": 30}})
    inside, _ = add_with_areas(shelf, [31, 29])
    finish_jobs(index)
    assert members("middling") == [by_areas[30], inside]


def test_a_name_that_two_collections_use_means_both_classes(api, members, by_areas):
    api("POST", "/classes/rules", name="fine", ranges={"IA": {"min": 25}})
    assert len(members("fine", collection=None)) == 6
    api("POST", "/classes/rules", collection="other", name="fine", ranges={"IA": {"min": 25}})
    assert len(members("fine", collection=None)) == 7
    assert len(members("fine", collection="other")) == 1


@pytest.mark.parametrize(
    ("method", "path", "fields", "status", "words"),
    [
        ("POST", "/classes/rules", {"name": "a", "ranges": {}}, 400, "ranges"),
        ("POST", "/classes/rules", {"name": "a", "ranges": {"IA": {"min": 2, "max": 1}}}, 400, "lower end"),
        ("POST", "/classes/rules", {"name": "a", "ranges": {"Q": {"min": 2}}}, 400, "K123_MC"),
        ("GET", "/classes/table", {"classes": 2, "split": 3}, 400, "from 1 to 2"),
        ("GET", "/classes/table", {"label": "9"}, 404, "no class '9'"),
        ("GET", "/classes/table", {"cursor": "1e300_0"}, 404, "no longer kept"),
        ("GET", "/classes", {"collection": "nope"}, 404, "no collection"),
        ("GET", "/images", {"in_class": "nope"}, 404, "no class"),
    ],
)
def test_bad_requests_name_their_cause(api, by_areas, method, path, fields, status, words):
    assert words in api(method, path, status, **fields)["error"]["message"]
