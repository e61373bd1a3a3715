"""The bytes, text and lines of a list file, unpacked and within limits."""

import codecs
import gzip
import io
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from vitrail.errors import InputError, TooLargeError

MAX_RECORD_LENGTH = 4_000_000
"""Characters in one line or record."""
MAX_COLUMNS = 20_000
MAX_EXPANSION = 500
"""How many times its packed size a list may unpack to. One URL repeated without end reaches about 400."""
ALWAYS_UNPACKED = 32 * 2**20

_CHUNK_SIZE = 64 * 1024
_HEAD_SIZE = 4 * 2**20
# What spreadsheets and editors write. Rarer encodings would only attract wrong guesses.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5"),
)


def unreadable(reason: str) -> InputError:
    return InputError("unreadable_list", reason)


def broken(reason: str) -> InputError:
    return InputError("broken_list", reason)


def too_long(what: str) -> TooLargeError:
    return TooLargeError("record_too_long", f"{what} is longer than {MAX_RECORD_LENGTH:,} characters")


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise TooLargeError(
            "expands_too_much",
            f"the file unpacks to more than {MAX_EXPANSION} times its size; unpack it first if that is right",
        )


class Source:
    """A seekable file, gzipped or not. Each method reads it from the start, one at a time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(0)
        self._gzipped = file.read(2) == b"\x1f\x8b"

    def head(self, size: int) -> bytes:
        head = bytearray()
        try:
            for chunk in self.chunks():
                head += chunk
                if len(head) >= size:
                    break
        except InputError:
            # Damage further in is reported once the rows before it have been read.
            if not head:
                raise
        return bytes(head)

    def chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        if not self._gzipped:
            yield from iter(lambda: self._file.read(_CHUNK_SIZE), b"")
            return
        size = 0
        try:
            with gzip.GzipFile(fileobj=self._file, mode="rb") as unpacked:
                while chunk := unpacked.read1(_CHUNK_SIZE):
                    size += len(chunk)
                    check_expansion(self._file.tell(), size)
                    yield chunk
        except EOFError:
            raise broken("the gzip file is cut short") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise broken(f"the gzip file is damaged ({error})") from None

    def unpacked_file(self) -> BinaryIO:
        """For the formats that are not read in order. A temporary copy lasts as long as this object."""
        if not self._gzipped:
            return self._file
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        copy.writelines(self.chunks())
        return copy

    @cached_property
    def encoding(self) -> str:
        import chardet

        found = chardet.detect(self.head(_HEAD_SIZE + 1), max_bytes=_HEAD_SIZE, include_encodings=_ENCODINGS)
        if found["encoding"] is None:
            raise unreadable(
                f"the file is not a list but {found['mime_type']}; lists are text, CSV, TSV, JSON, "
                "JSON Lines, Parquet, xlsx or sitemaps, plain or gzipped"
            )
        # "ascii" describes the head only; UTF-8 is the name that also covers the rest.
        return found["encoding"].lower().replace("ascii", "utf-8")

    def text(self) -> Iterator[str]:
        """Blocks of text with each line end as a line feed, up to the first byte that is not text."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        lines = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            for chunk in self.chunks():
                before = lines.getstate()
                try:
                    yield lines.decode(chunk)
                except UnicodeDecodeError as error:
                    lines.setstate(before)
                    yield lines.decode(chunk[: error.start - len(error.object)])
                    raise
            yield lines.decode(b"", final=True)
        except UnicodeError:
            raise broken(f"some bytes are not {self.encoding} text; save the list as UTF-8") from None

    def lines(self) -> Iterator[str]:
        """Lines without their ends. A line that the file breaks off in is withheld: its URL may be cut."""
        unfinished = ""
        for block in self.text():
            lines = (unfinished + block).split("\n")
            if len(lines[0]) > MAX_RECORD_LENGTH:
                raise too_long("a line")
            unfinished = lines.pop()
            yield from lines
        if unfinished:
            yield unfinished
