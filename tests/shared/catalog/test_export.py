import csv
import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from tests.support.shelf import random_keys

from vitrail.catalog import export as exporting
from vitrail.catalog.export import export
from vitrail.catalog.models import ExportRequest

METADATA = {"title": "Grüße", "year": 1900}


def read(index, kind, **fields):
    content = b"".join(export(index, ExportRequest(type=kind, **fields)))
    if kind == "parquet":
        return pq.read_table(io.BytesIO(content)).to_pylist()
    if kind == "csv":
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    return [json.loads(line) for line in content.splitlines()]


def parsed(value):
    return json.loads(value) if isinstance(value, str) else value


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(exporting, "MAX_PAGE", 4)
    monkeypatch.setattr(exporting, "MAX_SOURCES", 3)
    monkeypatch.setattr("vitrail.tables._ROW_GROUP", 5)


@pytest.mark.parametrize("kind", ["parquet", "csv", "jsonl"])
def test_every_source_is_written_once(index, shelf, kind):
    assert read(index, kind) == []
    keys = random_keys(0, 12)
    ids = shelf.add_keys(keys, collection="shop", item="=1+1", metadata=METADATA)
    for number in range(10):
        shelf.hold(ids[5:6] * 2, f"http://mirror.example/{number}", "mirror")

    lines = read(index, kind, collection="shop")
    assert [parsed(line["id"]) for line in lines] == ids
    assert np.allclose([parsed(line["key"]) for line in lines], keys, atol=0.001)
    assert parsed(lines[0]["metadata"]) == METADATA
    assert lines[0]["item"] == ("'=1+1" if kind == "csv" else "=1+1")
    assert parsed(lines[0]["K1"]) == pytest.approx(parsed(lines[0]["C"]) / parsed(lines[0]["MC"]))

    lines = read(index, kind, keys=False)
    assert len({line["url"] for line in lines}) == len(lines) == 22
    assert "key" not in lines[0]


def test_no_transaction_stays_open_while_the_reader_is_slow(index, shelf):
    shelf.add_keys(random_keys(0, 20))
    chunks = export(index, ExportRequest(type="parquet"))
    next(chunks)
    waiting = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'"
    assert shelf.sql(waiting) == []
    chunks.close()
