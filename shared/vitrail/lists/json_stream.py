"""Walk a JSON document of any size, holding one record at a time.

The standard decoder reads the records, so the NaN that Python and pandas write is accepted. Between
records, comments, code fences and spare commas are too.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from vitrail.errors import InputError, TooLargeError
from vitrail.lists.source import MAX_RECORD_LENGTH, broken, too_long
from vitrail.tables import MAX_NESTING

Keys = tuple[str, ...]

_GAP = re.compile(r"(?:[\s,\ufeff]++|(?://|```)[^\n]*+\n)*+")
# An error or a number this near the end of what has been read may only be a token cut in two.
_MARGIN = 16

decoder = json.JSONDecoder(strict=False)


def too_deep() -> TooLargeError:
    return TooLargeError("too_deep", f"the JSON is nested more than {MAX_NESTING} levels deep")


def walk(blocks: Iterator[str], whole_from: int = MAX_NESTING + 1) -> Iterator[tuple[Keys, int | None, Any]]:
    """Yield each element of each outermost array with its keys and index, and each value outside arrays.

    Values that are `whole_from` keys deep are not entered. Those and the other values have no index.
    """
    reader = _Reader(blocks)
    while reader.peek() not in ("", "`"):
        yield from _walk(reader, (), whole_from)
    reader.raise_damage()


def _walk(reader: "_Reader", keys: Keys, whole_from: int) -> Iterator[tuple[Keys, int | None, Any]]:
    if len(keys) > MAX_NESTING:
        raise too_deep()
    if len(keys) < whole_from and reader.skip("["):
        index = 0
        while not reader.skip("]"):
            yield keys, index, reader.value()
            index += 1
    elif len(keys) < whole_from and reader.skip("{"):
        while not reader.skip("}"):
            key = reader.value()
            if not isinstance(key, str) or not reader.skip(":"):
                raise reader.invalid("expecting a name in quotes and a colon")
            yield from _walk(reader, (*keys, key), whole_from)
    else:
        yield keys, None, reader.value()


class _Reader:
    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._text = ""
        self._position = 0
        self._lines_passed = 0
        self._damage: InputError | None = None

    def peek(self) -> str:
        """The next character that matters, or nothing at the end."""
        while True:
            gap = _GAP.match(self._text, self._position)
            assert gap is not None  # The pattern also matches nothing.
            self._position = gap.end()
            character = self._text[self._position : self._position + 1]
            if character not in ("", "/", "`") or not self._read_more():
                return character

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _MARGIN
                if cut and self._read_more():
                    continue
                if cut:
                    self.raise_damage()
                self._position = error.pos
                raise self.invalid("it ends too early or wrongly" if cut else error.msg.lower()) from None
            except RecursionError:
                raise too_deep() from None
            except ValueError:
                raise self.invalid("a number has too many digits") from None
            if end <= len(self._text) - _MARGIN or not self._read_more():
                self._position = end
                return value

    def invalid(self, reason: str) -> InputError:
        line = self._lines_passed + self._text.count("\n", 0, self._position) + 1
        return broken(f"the JSON is not valid at line {line:,}: {reason}")

    def raise_damage(self) -> None:
        if self._damage:
            raise self._damage

    def _read_more(self) -> bool:
        """At least double what is unread, so that a long record is decoded only a few times."""
        unread = len(self._text) - self._position
        if unread > MAX_RECORD_LENGTH:
            raise too_long("a JSON record")
        more = ""
        try:
            for block in self._blocks:
                more += block
                if len(more) > min(unread, MAX_RECORD_LENGTH - unread):
                    break
        except InputError as error:
            self._damage = error
        if more:
            self._lines_passed += self._text.count("\n", 0, self._position)
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
