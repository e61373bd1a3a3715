import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from vitrail.duplicates import column_types
from vitrail.tables import json_value


def written(rows, declared):
    chunks = column_types.typed_parquet_chunks(list(rows[0]), declared, json_value(rows))
    return pq.read_table(io.BytesIO(b"".join(chunks)))


def test_declared_types_come_back():
    columns = {
        "small": (pa.int16(), 7),
        "hash": (pa.uint64(), 2**64 - 1),
        "score": (pa.float32(), 0.1),
        "price": (pa.decimal128(10, 2), Decimal("19.90")),
        "day": (pa.date32(), date(2020, 2, 29)),
        "at": (pa.time64("us"), time(1, 2, 3)),
        "seen": (pa.timestamp("ms", "UTC"), datetime(2020, 1, 2, 3, 4, 5, 6000, UTC)),
        "took": (pa.duration("us"), timedelta(2, 3, 4)),
        "kind": (pa.dictionary(pa.int32(), pa.string()), "-50% off"),
        "raw": (pa.binary(), b"text"),
        "key": (pa.list_(pa.float32(), 2), [0.5, 1]),
        "tags": (pa.map_(pa.string(), pa.int8()), [("a", 1)]),
        "box": (pa.struct({"on": pa.date32(), "sides": pa.list_(pa.int8())}), {"on": date.min, "sides": [1]}),
    }
    source = pa.table({name: pa.array([value, value], kind) for name, (kind, value) in columns.items()})
    declared = dict(zip(source.schema.names, source.schema.types, strict=True))
    result = written(source.to_pylist(), declared)
    assert result.schema.types == source.schema.types
    assert result.to_pylist() == source.to_pylist()


def test_other_columns_take_the_type_that_all_their_values_share(monkeypatch):
    monkeypatch.setattr(column_types, "_ROWS_AT_ONCE", 1)
    rows = [
        {"sku": "001", "late": None, "price": 1, "mixed": 1, "empty": {}, "misfit": 1, "tags": []},
        {"sku": "002", "late": True, "price": 1.5, "mixed": "a", "empty": {}, "misfit": 300, "tags": ["x"]},
    ]
    result = written(rows, {"misfit": pa.int8()})
    assert result.to_pylist() == [rows[0] | {"mixed": "1", "empty": "{}"}, rows[1] | {"empty": "{}"}]
