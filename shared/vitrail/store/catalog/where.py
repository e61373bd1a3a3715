"""Reading the conditions of the filter `where`, such as `price<100` and `brand=Acme,Globex`."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, NamedTuple, TypeVar

from vitrail.errors import InputError

MAX_VALUES = 1000

_QUOTED = r'"(?:[^"]|"")*+"'
_CONDITION = re.compile(rf"\s*({_QUOTED}\s*|(?:[^<>=!]|!(?!=))++)(<=|>=|!=|==|<|>|=)(.*)", re.DOTALL)
_PIECE = re.compile(
    rf"\s*+({_QUOTED}(?=\s*(?:[,|]|\.\.|\Z))|(?:[^,|.]|\.{{3,}}|\.(?!\.))*+)\s*([,|]|\.\.|\Z)"
)
_SECOND_CONDITION = re.compile(r"[<>]|^=|\s(?:and|or|&&)\s.*=", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}(?:-[0-9]{2}(?:-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?Z?)?)?)?")
_THOUSANDS = re.compile(r"\b[1-9][0-9]{0,2},0[0-9]{2}\b")
_START_OF_A_YEAR = "00000101000000"

_FORMS = "Write it like price<100, date=2024-01..2024-06, brand=Acme,Globex, brand!=Acme or brand=*."

End = TypeVar("End")


class Value(NamedTuple):
    text: str
    quoted: bool

    @property
    def number(self) -> Decimal | None:
        return Decimal(self.text) if not self.quoted and _NUMBER.fullmatch(self.text) else None

    @property
    def period(self) -> tuple[int, int] | None:
        """The bounds of a year, month, day, minute or second, each as the number YYYYMMDDhhmmss."""
        if self.quoted or not _DATE.fullmatch(self.text):
            return None
        digits = re.sub("[^0-9]", "", self.text)
        start = digits + _START_OF_A_YEAR[len(digits) :]
        try:
            datetime.fromisoformat(f"{start[:8]}T{start[8:]}")
        except ValueError:
            return None
        return int(start), int(digits.ljust(len(start), "9"))


class Span(NamedTuple, Generic[End]):
    """The values from `low` to `high`. None leaves an end open."""

    low: End | None
    high: End | None
    strict: bool = False
    """The ends themselves are left out."""

    @property
    def ends(self) -> list[End]:
        return [end for end in (self.low, self.high) if end is not None]


class Condition(NamedTuple):
    """Met by a value that is one of `values` or lies in one of `spans`. With neither, any value meets it."""

    field: str
    values: list[Value]
    spans: list[Span[Value]]
    negated: bool
    given: str
    """All that follows the operator."""


def read_condition(text: str) -> Condition:
    if not (parts := _CONDITION.fullmatch(text)) or not parts[1].strip():
        raise bad_condition(f"`{text}` is not a condition. {_FORMS} In a shell, put it in single quotes.")
    field, operator, given = _value(parts[1].strip()).text, parts[2], parts[3].strip()
    condition = Condition(field, [], [], operator == "!=", given)
    if given == "*" and operator[0] not in "<>":
        return condition
    alternatives = _alternatives(text, given)
    if operator[0] in "<>":
        match alternatives:
            case [[Value() as end]]:
                low, high = (None, end) if operator[0] == "<" else (end, None)
                return condition._replace(spans=[Span(low, high, strict="=" not in operator)])
        raise bad_condition(f"In `{text}`, {operator} needs one value. Write numbers like 1299.50.")
    for ends in alternatives:
        match ends:
            case [Value() as value]:
                condition.values.append(value)
            case [low, high] if low or high:
                condition.spans.append(Span(low, high))
            case _:
                raise bad_condition(
                    f"In `{text}`, a value is missing or a range is not LOW..HIGH. "
                    f"For rows without a value, write {field}!=*."
                )
    return condition


def as_numbers(span: Span[Value]) -> Span[Decimal] | None:
    if any(end.number is None for end in span.ends):
        return None
    return in_order(span, Span(span.low and span.low.number, span.high and span.high.number, span.strict))


def as_times(span: Span[Value]) -> Span[int] | None:
    """`<=2024-05` takes in the whole of May, and `>2024-05` begins after it."""
    if not all(end.period for end in span.ends):
        return None
    low, high = (end and end.period for end in (span.low, span.high))
    return in_order(span, Span(low and low[span.strict], high and high[not span.strict], span.strict))


def in_order(given: Span[Value], span: Span[Any]) -> Span[Any]:
    if span.ends != sorted(span.ends):
        low, high = (end.text for end in given.ends)
        raise bad_condition(f"The lower end of a range comes first: write {high}..{low}.")
    return span


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def as_field(name: str) -> str:
    """A field's name as a condition must write it."""
    return quoted(name) if re.search(r'[<>=]|^["\'\s]|[!\s]\Z', name) else name


def bad_condition(message: str) -> InputError:
    return InputError("bad_condition", message)


def _alternatives(text: str, given: str) -> list[list[Value | None]]:
    """Each is one value, or the two ends of a range."""
    if _THOUSANDS.search(re.sub(_QUOTED, "", given)):
        raise bad_condition(f"In `{text}`, the comma separates values. Write numbers like 1000.50.")
    alternatives: list[list[Value | None]] = [[]]
    for piece in _PIECE.finditer(given):
        value = _value(piece[1].strip())
        if not value.quoted and _SECOND_CONDITION.search(value.text):
            raise bad_condition(
                f"`{text}` is not one condition. Give each by itself, and put text that holds <, > or = in "
                f"double quotes. {_FORMS}"
            )
        alternatives[-1].append(value if value.text or value.quoted else None)
        if not piece[2]:
            break
        if piece[2] != "..":
            alternatives.append([])
    if len(alternatives) > MAX_VALUES:
        raise bad_condition(f"A condition may have at most {MAX_VALUES:,} values.")
    return alternatives


def _value(text: str) -> Value:
    if re.fullmatch(_QUOTED, text):
        return Value(text[1:-1].replace('""', '"'), quoted=True)
    # No condition needs single quotes, but people are used to them.
    return Value(text[1:-1], True) if re.fullmatch("'[^']*'", text) else Value(text, False)
