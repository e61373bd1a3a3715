"""Columns whose dates end with the year, as spreadsheets save them."""

from vitrail.errors import InputError
from vitrail.store.catalog.fields import Column, any_row
from vitrail.store.db.database import Cursor

_PAST_TWELVE = "(1[3-9]|[23][0-9])"
_ANY = "[0-9]{1,2}"


def as_year_first(cursor: Cursor, column: Column, collection_id: int | None) -> str:
    """The column's text as SQL, with such dates turned round. Raises if their order is unclear."""
    text = column.sql(cursor, "->>")

    # Each list's first rows show how it writes dates, unless they are empty.
    filled = any_row(cursor, f"{text} ~ '[0-9]'", collection_id, first_rows_only=True)

    def has(first: str, second: str, separator: str = "[/-]", quickly: bool = False) -> bool:
        test = f"{text} ~ '^{first}{separator}{second}{separator}[0-9]{{4}}'"
        return any_row(cursor, test, collection_id, first_rows_only=quickly)

    if has(_ANY, _ANY, quickly=filled):
        day_first = has(_PAST_TWELVE, _ANY)
        if day_first == has(_ANY, _PAST_TWELVE):
            raise InputError(
                "ambiguous_dates",
                f"The dates in `{'.'.join(column.path)}` do not show whether the day or the month comes "
                "first. Save them like 2024-05-31, and add the list again.",
            )
        return f"year_first({text}, {day_first})"
    # With dots, the day always comes first.
    return f"year_first({text}, true)" if has(_ANY, _ANY, "[.]", quickly=filled) else text
