"""The conditions of the filter `where` as SQL, over `list_rows r` and `images i`."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from vitrail.flags import FLAGS
from vitrail.store.catalog import dates, fields, flags
from vitrail.store.catalog.fields import Column, literal
from vitrail.store.catalog.where import (
    Condition,
    Span,
    Value,
    as_numbers,
    as_times,
    bad_condition,
    in_order,
    quoted,
    read_condition,
)
from vitrail.store.db.database import Cursor
from vitrail.vision.decode.formats import FORMATS

_FORMAT_SYNONYMS = {"jpg": "jpeg", "tif": "tiff", "heif": "heic"}
_BEGINS_LIKE_A_NUMBER = re.compile(r"[$€£¥₹+.-]*\s*[0-9]").match


class Test(NamedTuple):
    sql: str
    on_rows: bool
    indexed: bool = False
    """The text index finds the rows that pass."""


def as_sql(cursor: Cursor, text: str, collection_id: int | None) -> Test:
    """Raises `InputError` for a condition that is malformed, or that no value of its field could meet."""
    condition = read_condition(text)
    field = fields.find(cursor, _without_secrets(cursor, condition.field), collection_id)
    if isinstance(field, Column):
        test = _on_column(cursor, condition, field, collection_id)
    else:
        test = Test(_on_image(cursor, condition, field), on_rows=False)
    return Test(f"({test.sql}) IS NOT TRUE", test.on_rows) if condition.negated else test


def format_name(given: str) -> str:
    return _FORMAT_SYNONYMS.get(given.lower(), given.lower())


def json_forms(text: str) -> list[str]:
    """`1900` finds the text "1900", the number 1900, and a list that holds either."""
    is_json = re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", text)
    return [form for value in [json.dumps(text), *[text] * bool(is_json)] for form in (value, f"[{value}]")]


def _on_image(cursor: Cursor, condition: Condition, field: str) -> str:
    if field == "flags":
        return flags.has_any(_names(condition, FLAGS, [v.text.lower() for v in condition.values]) or ["any"])
    if field == "format":
        names = _names(condition, FORMATS, [format_name(value.text) for value in condition.values])
        return f"i.format IN {literal(cursor, tuple(names))}" if names else "true"
    spans = [*condition.spans, *(Span(value, value) for value in condition.values)]
    numbers = [as_numbers(span) for span in spans]
    if None in numbers:
        raise bad_condition(f"`{field}` is a number, and `{condition.given}` is not.")
    number = fields.NUMBERS[field]
    return _any(_between(cursor, number, span) for span in numbers if span) or f"{number} IS NOT NULL"


def _names(condition: Condition, known: Sequence[str], names: list[str]) -> list[str]:
    if condition.spans or not set(names) <= set(known):
        raise bad_condition(f"`{condition.field}` takes = or != and any of: {', '.join(known)}.")
    return names


def _on_column(cursor: Cursor, condition: Condition, column: Column, collection_id: int | None) -> Test:
    value = column.sql(cursor)
    if not (condition.values or condition.spans):
        return Test(f"""{value} NOT IN ('null', '""', '[]', '{{}}')""", on_rows=True)

    def exists(test: str) -> bool:
        return fields.any_row(cursor, test, collection_id)

    if len(condition.values) + len(condition.spans) > 1:
        _refuse_if_one_value(cursor, condition, column)
    texts = [one.text for one in condition.values if _is_text(one)]
    spans = [*condition.spans, *(Span(one, one) for one in condition.values if not _is_text(one))]
    numbers = list(filter(None, map(as_numbers, spans)))
    times = list(filter(None, map(as_times, spans)))
    text_spans = [span for span in spans if not (as_numbers(span) or as_times(span))]

    tests = [_equals(cursor, column, texts)] if texts else []
    if numbers or times:
        text = dates.as_year_first(cursor, column, collection_id) if times else column.sql(cursor, "->>")
        everything = [Span[Any](None, None)]
        # Where there is nothing to compare, finding nothing would pass for an answer.
        if not (texts or exists(_within(value, text, numbers and everything, times and everything))):
            raise bad_condition(
                f"No value of `{condition.field}` is a number. To compare as text, use double quotes."
                if numbers
                else f"No value of `{condition.field}` is a date like 2024-05-31, 31.05.2024 or 5/31/2024."
            )
        tests.append(_within(value, text, numbers, times))
    for span in text_spans:
        if plain := [end.text for end in span.ends if not end.quoted]:
            is_text = _each_text(value, "text <> '' AND coalesce(as_number(text), as_time(text)) IS NULL")
            if any(map(_BEGINS_LIKE_A_NUMBER, plain)) or not exists(is_text):
                raise bad_condition(
                    f"`{condition.field}` cannot be compared with `{condition.given}`. Write a number like "
                    "19.99, a date like 2024-05-31, or text in double quotes."
                )
        tests.append(_each_text(value, _in_alphabet(cursor, span)))
    return Test(_any(tests), on_rows=True, indexed=not spans)


def _is_text(value: Value) -> bool:
    """Leading zeros make a code, such as a postcode."""
    return bool(re.match("0[0-9]", value.text)) or (value.number is None and not value.period)


def _refuse_if_one_value(cursor: Cursor, condition: Condition, column: Column) -> None:
    # Counted, because with a LIMIT the planner would scan the table instead of using the index.
    test = _equals(cursor, column, [condition.given])
    cursor.execute(f"SELECT count(*) FROM list_rows r WHERE image_id IS NOT NULL AND {test}", {})
    if cursor.fetchone()[0]:
        raise bad_condition(
            f"`{condition.given}` could be one value or several. For one, write {quoted(condition.given)}. "
            "For several, put each in double quotes."
        )


def _equals(cursor: Cursor, column: Column, texts: Iterable[str]) -> str:
    opening = "".join(f"{{{json.dumps(name)}: " for name in column.path)
    forms = (form for text in texts for form in json_forms(_without_secrets(cursor, text)))
    patterns = [opening + form + "}" * len(column.path) for form in forms]
    return f"r.metadata @> ANY ({literal(cursor, patterns)}::jsonb[])"


def _within(value: str, text: str, numbers: list[Span[Any]], times: list[Span[Any]]) -> str:
    ranges = f"{_multirange(numbers)}, {_multirange(times)}"
    return f"""CASE jsonb_typeof({value}) WHEN 'array' THEN any_within({value}, {ranges})
               ELSE is_within({text}, {ranges}) END"""


def _multirange(spans: list[Span[Any]]) -> str:
    def written(span: Span[Any]) -> str:
        ends = ",".join("" if end is None else str(end) for end in span[:2])
        return f"({ends})" if span.strict else f"[{ends}]"

    return f"'{{{','.join(map(written, spans))}}}'::nummultirange"


def _each_text(value: str, test: str) -> str:
    """Whether the value, or one in its list, passes a test of `text`."""
    scalars = """'$[*] ? (@.type() == "string" || @.type() == "number")'"""
    texts = f"SELECT one #>> '{{}}' AS text FROM jsonb_path_query({value}, {scalars}) one"
    return f"EXISTS (SELECT FROM ({texts}) texts WHERE {test})"


def _in_alphabet(cursor: Cursor, span: Span[Value]) -> str:
    text = "text"
    if cursor.redaction:
        # Halving a range would spell a secret out, so only what comes before any secret is compared.
        text = f"""CASE WHEN text ~* {literal(cursor, cursor.redaction.suspect)}
                        THEN substring(text FROM '^[^:/=%%]*') ELSE text END"""
    ends = Span(span.low and span.low.text, span.high and span.high.text, span.strict)
    in_order(span, Span(ends.low and ends.low.lower(), ends.high and ends.high.lower()))
    between = _between(cursor, f'lower({text}) COLLATE "C"', ends, "lower")
    return f"text <> '' AND {between}"


def _between(cursor: Cursor, expression: str, span: Span[Any], function: str = "") -> str:
    return " AND ".join(
        f"{expression} {sign}{'' if span.strict else '='} {function}({literal(cursor, end)})"
        for sign, end in ((">", span.low), ("<", span.high))
        if end is not None
    )


def _any(tests: Iterable[str]) -> str:
    either = " OR ".join(tests)
    return either and f"({either})"


def _without_secrets(cursor: Cursor, text: str) -> str:
    """For a reader who may not search for secrets, a right guess finds no more than a wrong one."""
    return cursor.redaction.hide(text) if cursor.redaction and cursor.redaction.unsearchable else text
