"""Recognize a list's format and choose its columns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO

from vitrail.errors import InputError
from vitrail.lists.cells import COMMENT_STARTS, trim
from vitrail.lists.columns import Survey
from vitrail.lists.delimited import read_delimited
from vitrail.lists.feeds import indexed_sitemaps, read_feed, sitemap_entries, sitemap_table, xml_root
from vitrail.lists.grid import SAMPLE_ROWS, find_layout
from vitrail.lists.json_records import is_cut_record, read_json, starts_like_json
from vitrail.lists.last_row import ends_in_cut_row
from vitrail.lists.row_making import RowMaker
from vitrail.lists.rows import ListReading, Row
from vitrail.lists.separators import find_separator
from vitrail.lists.source import Source, broken, unreadable
from vitrail.lists.table import Table, first_lines, until_damage

_START_CHARACTERS = 1_000_000


def read_list(
    file: BinaryIO,
    *,
    name: str = "",
    column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
) -> ListReading:
    """Work out how to read the list in `file`, which must be seekable and stay open while the rows are read.

    The format comes from the content; `name` only tells a JSON Lines file of one line from a JSON document.
    `column` names the URL column, or several with commas between them, and `id_column` each row's item.
    Without an `encoding`, it is detected.
    Raises `InputError` for a file that is no list. So do the rows, after the good ones, if it breaks off.
    """
    source = Source(file, encoding)
    magic = source.head(4)[:4]
    if magic == b"PAR1":
        from vitrail.lists.parquet import read_parquet

        return _read_table(read_parquet(source), RowMaker(source, "row"), column, id_column)
    if magic == b"PK\x03\x04":
        from vitrail.lists.sheets import read_xlsx

        return _read_table(read_xlsx(source), RowMaker(source, "row"), column, id_column)

    start = _start(source)
    if root := xml_root(start):
        maker = RowMaker(source, "entry", source.encoding)
        return _read_table(read_feed(source, root), maker, column, id_column)
    if starts_like_json(start):
        table = read_json(source, start, name)
        if table.format == "json":
            return _read_table(table, RowMaker(source, "record", source.encoding), column, id_column)
        reading = _read_table(table, RowMaker(source, "line", source.encoding), column, id_column)
        return replace(reading, looks_cut=lambda: is_cut_record(source.tail.rpartition("\n")[2]))
    maker = RowMaker(source, "line", source.encoding)
    sample = first_lines(source.lines(), SAMPLE_ROWS)
    if separator := find_separator(sample):
        reading = _read_table(read_delimited(source, sample, separator), maker, column, id_column)
    else:
        reading = _read_lines(source, sample, maker, column, id_column)
    return replace(reading, looks_cut=lambda: ends_in_cut_row(source.tail, separator))


def named_sitemaps(file: BinaryIO) -> list[str] | None:
    """Those of a sitemap index, or None for a sitemap. Raises `InputError` for any other file."""
    source = Source(file)
    root = xml_root(_start(source))
    if root not in ("urlset", "sitemapindex"):
        raise unreadable("it is a web page, not a sitemap" if root == "html" else "it is not an XML sitemap")
    return indexed_sitemaps(source) if root == "sitemapindex" else None


def read_sitemaps(
    files: Callable[[], Iterator[tuple[str, BinaryIO]]],
    missing: list[str],
    *,
    column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
) -> ListReading:
    """Read the sitemaps of an index, by name, as one list. `missing` says why others could not be had.

    If any is missing or damaged, the list breaks off after the rows of all the rest.
    """

    def entries() -> Iterator[dict[str, Any]]:
        problems = list(missing)
        for name, file in files():
            try:
                yield from sitemap_entries(Source(file, encoding))
            except InputError as error:
                problems.append(f"{name}: {error.message}")
        if problems:
            shown = "; ".join(problem.removesuffix(".") for problem in problems[:3])
            raise broken(f"{len(problems):,} of the index's sitemaps could not be read: {shown}")

    return _read_table(sitemap_table(entries), RowMaker(None, "entry"), column, id_column)


def rows_from_urls(urls: Iterable[str]) -> Iterator[Row]:
    """Treat each text as a line of a plain list."""
    return RowMaker(None, "line").from_lines(urls, 1)


def _start(source: Source) -> str:
    start = ""
    for block in until_damage(source.text()):
        start += block
        if len(start) > _START_CHARACTERS:
            break
    return start


def _read_table(table: Table, maker: RowMaker, column: str | None, id_column: str | None) -> ListReading:
    survey = Survey.of(table)
    if not survey.records:
        raise _empty()
    paths = survey.find_several(column) if column else [survey.best()]
    id_path = survey.find(id_column) if id_column else None
    taken = ",".join(survey.columns[path].name for path in paths)
    candidates = [survey.columns[path].name for path in survey.url_columns() if path not in paths]
    rows = maker.from_records(table.records(), paths, id_path, taken)
    return ListReading(
        table.format, taken, survey.names, candidates, rows, maker.encoding, table.arrow_schema
    )


def _read_lines(
    source: Source, sample: list[str], maker: RowMaker, column: str | None, id_column: str | None
) -> ListReading:
    entries = ["" if trim(line).startswith(COMMENT_STARTS) else trim(line).strip('"') for line in sample]
    layout = find_layout([[entry] for entry in entries])
    if not any(entries[layout.start :]) and len(sample) < SAMPLE_ROWS:
        # Reading on reports damage, if that is why there is nothing.
        sum(1 for _ in source.lines())
        raise _empty()
    names = layout.names if layout.header else []
    if id_column or (column and names):
        survey = Survey(names, ())
        for wanted in filter(None, (column, id_column)):
            survey.find(wanted)
    rows = maker.from_lines(islice(source.lines(), layout.start, None), layout.start + 1)
    if id_column:
        rows = (row._replace(item=row.text) for row in rows)
    return ListReading("text", names[0] if names else None, names, [], rows, maker.encoding)


def _empty() -> InputError:
    return InputError("empty_list", "the list has no rows")
