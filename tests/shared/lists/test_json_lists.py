import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.lists import PAGE, A, B, C, read, read_until_broken, refusal, urls

from vitrail.lists.json_stream import walk

COCO = {
    "info": {"url": "https://set.example/"},
    "licenses": [{"url": f"https://terms.example/{n}"} for n in range(8)],
    "annotations": [{"id": n, "bbox": [1, 2]} for n in range(1500)],
    "images": [{"id": 1, "url": A}, {"id": 2, "url": B}],
    "categories": [{"id": 1}],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ([A, B], [A, B]),
        ([{"url": A}, {"url": None}, {}, {"url": 5}], [A, None, None, None]),
        ([["a door", A], ["a mill", B]], [A, B]),
        ({"urls": [A, B]}, [A, B]),
        (COCO, [A, B]),
        ({"next": PAGE, "data": {"hits": [{"page": PAGE, "image": {"src": A}}]}}, [A]),
        (
            {"products": [{"id": 1, "images": [{"src": A}, {"src": B}]}, {"id": 2, "images": []}]},
            [A, B, None],
        ),
        ({"cat": [A, B], "tags": ["x"], "pages": [PAGE], "dog": [C]}, [A, B, C]),
        ({"train": {"images": [{"url": A}] * 1100}, "val": {"images": [{"url": B}]}}, [A] * 1100 + [B]),
        ({"k1": {"url": A, "tags": ["x"]}, "k2": {"url": None}, "k3": {"url": B}}, [A, None, B]),
        ({"a.jpg": A, "b.jpg": B}, [A, B]),
        ({"url": {"0": A, "1": B}, "caption": {"0": "x", "1": "y"}}, [A, B]),
        ({"url": A, "thumbnail": B, "tags": ["x"]}, [A]),
    ],
)
def test_records_are_found_wherever_they_are(document, expected, indent):
    assert urls(json.dumps(document, indent=indent)) == expected


@pytest.mark.parametrize(
    "text",
    [
        f'// export\n[{{"url": "{A}", "x": NaN}},\n{{"url": "{B}"}},\n]',
        f'{{\n"url": "{A}"\n}}\n{{\n"url": "{B}"\n}}\n',
        f'{{"images": [\n{{"url": "{A}"}},\n{{"url": "{B}"}}\n]}}',
        f'```json\n[\n"{A}",\n"{B}"\n]\n```\n',
        f'["{A}"]\n["{B}"]\n',
    ],
)
def test_json_as_people_write_it(text):
    assert urls(text) == [A, B]


def test_licenses_are_not_taken_for_images():
    error = refusal(json.dumps(COCO | {"images": [{"file_name": "a.jpg"}]}))
    assert error.code == "no_urls"
    assert "file_name" in error.message


def test_a_bad_line_fails_alone():
    reading = read(f'{{"url": "{A}\n\n{{"url": "{B}"}}\n{{oops}}\n{{"url": "{C}"}}\n')
    rows = list(reading.rows)
    assert reading.format == "jsonl"
    assert [(row.line, row.url is not None) for row in rows] == [(1, False), (3, True), (4, False), (5, True)]
    assert "not valid JSON" in rows[0].problem


def test_each_nested_image_keeps_its_own_fields():
    record = {"item": {"id": 7.0}, "images": [{"src": A, "alt": "front"}, {"src": B}]}
    reading = read(json.dumps(record), name="shop.jsonl", id_column="item.id")
    first, second = reading.rows
    assert (reading.column, first.item) == ("images.src", "7")
    assert first.metadata == {"item": {"id": 7}, "images": {"alt": "front"}}
    assert second.metadata == {"item": {"id": 7}}


def test_metadata_is_storable():
    (row,) = read(f'[{{"url": "{A}", "a\\u0000": ["\\ud800", Infinity, 1e999], "id": "001"}}]').rows
    assert row.metadata == {"a": ["\ufffd", None, None], "id": "001"}


@pytest.mark.parametrize("tail", ["", ', {"url": "https://pictures.exa', ', {"url" oops}]'])
def test_a_document_that_breaks_off_says_where(tail):
    rows, error = read_until_broken(f'[{{"url": "{A}"}},\n{{"url": "{B}"}}{tail}')
    assert [row.text for row in rows] == [A, B]
    assert "after record 2" in error.message
    assert "line 2" in error.message


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_nesting_is_refused(depth):
    assert refusal(f'[{{"url": "{A}", "x": {"[" * depth}{"]" * depth}}}]').code == "too_deep"
    assert refusal('{"a":' * depth).code == "too_deep"


def test_a_huge_record_is_refused_and_a_long_line_of_small_ones_is_not():
    assert refusal(json.dumps([{"url": A, "x": "x" * 5_000_000}])).code == "record_too_long"
    assert len(urls(json.dumps([{"url": A, "x": "x" * 50_000}] * 100) + "\n")) == 100


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(VALUES, max_size=6), st.integers(1, 9))
def test_block_boundaries_change_nothing(values, size):
    text = json.dumps({"data": values})
    blocks = (text[start : start + size] for start in range(0, len(text), size))
    assert [value for _, _, value in walk(blocks)] == values
