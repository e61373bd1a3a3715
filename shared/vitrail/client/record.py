"""The base of the typed answers. The server's own models would import pydantic, which is slow to load."""

import functools
from datetime import datetime
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints


class Record(dict[str, Any]):
    """An answer's JSON object as it came. Its fields are also attributes, of the annotated types."""

    if not TYPE_CHECKING:  # A type checker should report a misspelled field.

        def __getattr__(self, name):
            if name not in self:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            return _typed(_annotations(type(self)).get(name), self[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


_annotations = functools.cache(get_type_hints)


def _typed(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(kind) in (UnionType, list):
        inner = get_args(kind)[0]
        return [_typed(inner, one) for one in value] if get_origin(kind) is list else _typed(inner, value)
    if kind is datetime:
        return datetime.fromisoformat(value)
    return kind(value) if isinstance(kind, type) and issubclass(kind, Record) else value
