import json
import pickle
from datetime import UTC, datetime
from typing import get_type_hints

import pytest

from vitrail.client.client import Result
from vitrail.client.record import Record
from vitrail.client.records import Source


def test_fields_are_typed_attributes_and_the_json_stays_as_it_came():
    sent = {
        "id": 7,
        "created_at": "2026-01-02T03:04:05Z",
        "sources": [{"url": "a"}],
        "overlap": None,
        "new": 1,
    }
    result = Result(sent)
    assert (result.id, result.overlap, result.new) == (7, None, 1)
    assert result.created_at == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert isinstance(result.sources[0], Source)
    assert result.sources[0].url == "a"
    assert json.loads(json.dumps(result)) == pickle.loads(pickle.dumps(result)) == sent
    with pytest.raises(AttributeError, match="Result has no field 'scor'"):
        _ = result.scor


def _kinds(base):
    for kind in base.__subclasses__():
        yield from (kind, *_kinds(kind))


def test_each_record_has_the_fields_that_the_api_describes(index_client):
    schemas = index_client.get("/api/v1/openapi.json").json["components"]["schemas"]
    described = [schema.get("properties", {}).keys() - {"next"} for schema in schemas.values()]
    assert [kind.__name__ for kind in _kinds(Record) if get_type_hints(kind).keys() not in described] == []
