"""The bytes, text and lines of a list file, unpacked and within limits."""

import codecs
import gzip
import io
import re
import weakref
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO, NamedTuple

from vitrail import disk
from vitrail.errors import InputError, TooLargeError

MAX_RECORD_LENGTH = 4_000_000
"""Characters in one line or record."""
MAX_COLUMNS = 20_000
MAX_EXPANSION = 500
"""How many times its packed size a list may unpack to. One URL repeated without end reaches about 400."""
ALWAYS_UNPACKED = 32 * 2**20

_CHUNK_SIZE = 64 * 1024
_SAMPLE_SIZE = 2**20
# It spares the start of the file, which may declare an encoding, and the words around other characters.
# Bytes go in fours, which keeps UTF-16 and UTF-32 aligned.
_LONG_ASCII = re.compile(rb"(?s)(?<=.{100})(?<=[\0-\x7f]{8})(?:[\0-\x7f]{4}){4,}(?=[\0-\x7f]{8})")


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


class Encoding(NamedTuple):
    name: str
    certain: bool = True
    """False for a code page that was only guessed."""


class Source:
    """A seekable file, gzipped or not. Each method reads it from the start, one at a time."""

    def __init__(self, file: BinaryIO, encoding: str | None = None) -> None:
        self._file = file
        file.seek(0)
        self._gzipped = file.read(2) == b"\x1f\x8b"
        self.tail = ""
        """The end of the text, once `lines` has read that far."""
        if encoding:
            self.encoding = Encoding(_codec_name(encoding))

    def head(self, size: int) -> bytes:
        return _first_bytes(self.chunks(), size)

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
        copy = disk.temporary_file()
        weakref.finalize(self, copy.close)
        copy.writelines(self.chunks())
        return copy

    @cached_property
    def encoding(self) -> Encoding:
        import chardet

        # A list is mostly URLs, whose ASCII says nothing about the encoding and drowns out what does.
        telling = (chunk for place, chunk in enumerate(self.chunks()) if not (place and chunk.isascii()))
        sample = _LONG_ASCII.sub(b"", _first_bytes(telling, _SAMPLE_SIZE))
        found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_SAMPLE_SIZE)
        if found["encoding"] is None:
            raise unreadable(
                f"the file is not a list but {found['mime_type']}; lists are text, CSV, TSV, JSON, "
                "JSON Lines, Parquet, xlsx or sitemaps, plain or gzipped. If it is text, name its --encoding"
            )
        name = _codec_name(found["encoding"])
        return Encoding(name, name.startswith("utf") or found["confidence"] >= 0.95)

    def text(self) -> Iterator[str]:
        """Blocks of text, with each line end as a line feed and without byte-order marks."""
        name = self.encoding.name
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(name)(), translate=True)
        try:
            for chunk in self.chunks():
                yield decoder.decode(chunk).replace("\ufeff", "")
            yield decoder.decode(b"", final=True)
        except UnicodeError:
            raise broken(
                f"some bytes are not {name} text; name the right encoding with --encoding, "
                "or save the list as UTF-8"
            ) from None

    def lines(self) -> Iterator[str]:
        """Lines without their ends. A line that the file breaks off in is withheld: its URL may be cut."""
        unfinished = tail = ""
        for block in self.text():
            lines = (unfinished + block).split("\n")
            if len(lines[0]) > MAX_RECORD_LENGTH:
                raise too_long("a line")
            tail = tail[-len(unfinished) - _CHUNK_SIZE :] + block
            unfinished = lines.pop()
            yield from lines
        self.tail = tail
        if unfinished:
            yield unfinished


def _first_bytes(chunks: Iterator[bytes], size: int) -> bytes:
    head = bytearray()
    try:
        while len(head) < size and (chunk := next(chunks, None)):
            head += chunk
    except InputError:
        # Damage further in is reported once the rows before it have been read.
        if not head:
            raise
    return bytes(head)


def _codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Unlike a look-up, this refuses codecs such as base64.
    except (LookupError, ValueError):
        raise InputError(
            "unknown_encoding",
            f"there is no encoding {encoding[:80]!a}; common ones are utf-8, utf-16, cp1252 and mac-roman",
        ) from None
    return codecs.lookup(encoding).name
