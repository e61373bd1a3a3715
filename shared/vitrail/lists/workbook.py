"""The cells of an xlsx workbook.

openpyxl's streaming mode keeps every distinct text in memory and sees no hyperlinks, so the sheets are read
here, and openpyxl only interprets dates.
"""

import io
import posixpath
import re
import weakref
import zipfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from vitrail import disk
from vitrail.errors import InputError
from vitrail.lists.cells import trim, urls_in
from vitrail.lists.source import broken, check_expansion, unreadable
from vitrail.lists.table import Link
from vitrail.lists.xml_stream import elements

_WORKBOOK = "xl/workbook.xml"
_ZIP_FAILURES = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    KeyError,
    ValueError,
    IndexError,
)


class Workbook:
    def __init__(self, file: BinaryIO) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_FAILURES:
            raise unreadable("the xlsx or zip file is cut short or damaged") from None
        if _WORKBOOK not in self._zip.namelist():
            raise unreadable(
                "the file is a zip archive but no xlsx workbook; unpack it, or save it as xlsx or CSV"
            )
        check_expansion(file.seek(0, io.SEEK_END), sum(part.file_size for part in self._zip.infolist()))

        parts = self._relations(_WORKBOOK)
        self._epoch = WINDOWS_EPOCH
        self.sheets: dict[str, str] = {}
        """The part of the archive that holds each visible sheet."""
        for element in self._elements(_WORKBOOK, "sheet", "workbookPr"):
            if element.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            if element.tag == "sheet" and element.get("state", "visible") == "visible":
                target = parts.get(_relation_id(element), "")
                self.sheets[element.get("name", "")] = posixpath.join("/xl", target).lstrip("/")

    def rows(self, part: str) -> Iterator[tuple[int, list[Any]]]:
        """The number and the cells of each row that the sheet stores. Empty cells are empty strings."""
        links = self._hyperlinks(part)
        number = 0
        try:
            for row in self._elements(part, "row"):
                number = int(row.get("r", number + 1))
                cells: list[Any] = []
                for cell in row.findall("c"):
                    address = cell.get("r", "")
                    if address:
                        cells += [""] * (
                            column_index_from_string(address.rstrip("0123456789")) - 1 - len(cells)
                        )
                    cells.append(_linked(self._value(cell), links.get(address) or cell.findtext("f", "")))
                yield number, cells
        except InputError:
            raise
        except (ValueError, IndexError):
            raise broken(f"row {number:,} of the workbook is damaged") from None

    def _value(self, cell: Element) -> Any:
        kind, text = cell.get("t", "n"), cell.findtext("v", "")
        if kind == "inlineStr":
            return _text(cell.find("is"))
        if not text:
            return ""
        if kind == "s":
            return self._strings[int(text)]
        if kind == "b":
            return text == "1"
        if kind != "n":
            return trim(text)
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        shown_as = self._formats.get(cell.get("s", "0"), "")
        if shown_as == "date":
            with suppress(OverflowError, ValueError):
                return from_excel(number, self._epoch)
        elif shown_as and isinstance(number, int):
            return str(number).zfill(len(shown_as))
        return number

    @cached_property
    def _strings(self) -> "_SharedStrings":
        parts = (name for name in self._zip.namelist() if name.lower() == "xl/sharedstrings.xml")
        return _SharedStrings(_text(item) for part in parts for item in self._elements(part, "si"))

    @cached_property
    def _formats(self) -> dict[str, str]:
        """By style number, the formats that change what a number means: "date", or zeros such as "000"."""
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        formats = {}
        for element in self._elements("xl/styles.xml", "numFmts", "cellXfs"):
            for index, entry in enumerate(element):
                number = entry.get("numFmtId", "")
                if entry.tag == "numFmt":
                    codes[number] = entry.get("formatCode", "")
                elif is_date_format(code := codes.get(number, "")):
                    formats[str(index)] = "date"
                elif re.fullmatch("0{2,30}", code):
                    formats[str(index)] = code
        return formats

    def _hyperlinks(self, part: str) -> dict[str, str]:
        """They are listed after the rows, which costs a pass of its own. Excel allows 65,530 a sheet."""
        targets = {key: target for key, target in self._relations(part).items() if urls_in(target)}
        if not targets:
            return {}
        links = self._elements(part, "hyperlink")
        return {link.get("ref", "").partition(":")[0]: targets.get(_relation_id(link), "") for link in links}

    def _relations(self, part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        relations = self._elements(f"{folder}/_rels/{name}.rels", "Relationship")
        return {relation.get("Id", ""): relation.get("Target", "") for relation in relations}

    def _elements(self, part: str, *tags: str) -> Iterator[Element]:
        return elements(self._chunks(part), tags) if part in self._zip.namelist() else iter(())

    def _chunks(self, part: str) -> Iterator[bytes]:
        try:
            with self._zip.open(part) as stream:
                yield from iter(lambda: stream.read(2**16), b"")
        except _ZIP_FAILURES as error:
            raise broken(f"the workbook is damaged ({error})") from None


class _SharedStrings:
    """The workbook's table of texts, kept on disk: in a list of URLs, every row has its own."""

    def __init__(self, texts: Iterator[str]) -> None:
        self._file = disk.temporary_file()
        weakref.finalize(self, self._file.close)
        self._offsets = array("Q", [0])
        for text in texts:
            self._offsets.append(self._offsets[-1] + self._file.write(text.encode(errors="replace")))

    def __getitem__(self, index: int) -> str:
        start, end = self._offsets[index], self._offsets[index + 1]
        self._file.seek(start)
        return self._file.read(end - start).decode()


def _text(item: Element | None) -> str:
    """Plain text, or the runs of formatted text joined. Phonetic hints are left out."""
    if item is None:
        return ""
    text = "".join(part.findtext("t", "") for part in (item, *item.findall("r")))
    return trim(unescape(text))


def _linked(value: Any, target: str) -> Any:
    """`target` is a hyperlink or a formula. A URL that the cell shows wins over one that it hides."""
    if "http" not in target or urls_in(str(value)):
        return value
    urls = urls_in(target) or urls_in("=" + target)
    if not urls:
        return value
    # IMAGE() leaves no text to show.
    return urls[0] if value in ("", "#VALUE!", "#NAME?") else Link(value).to(urls[0])


def _relation_id(element: Element) -> str:
    return next((value for name, value in element.attrib.items() if name.endswith(":id")), "")
