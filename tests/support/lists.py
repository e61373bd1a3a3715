"""Read lists that tests hold in memory."""

import io

import pytest

from vitrail.errors import InputError
from vitrail.lists import read_list

A, B, C = (f"https://pictures.example/{name}.jpg" for name in "abc")
PAGE = "https://shop.example/things/1"


def read(data, **options):
    return read_list(io.BytesIO(data.encode() if isinstance(data, str) else data), **options)


def urls(data, **options):
    """Each row's URL as it is sent, or None for a row with a problem."""
    return [row.url and row.url.wire for row in read(data, **options).rows]


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        list(read(data, **options).rows)
    return caught.value


def read_until_broken(data):
    """The rows of a list that opens well and then breaks off, and the error."""
    rows, reading = [], read(data)
    with pytest.raises(InputError) as caught:
        rows.extend(reading.rows)
    return rows, caught.value
