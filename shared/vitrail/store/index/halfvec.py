"""pgvector's `halfvec` on the wire: the length, two unused bytes, and big-endian 16-bit floats."""

import struct

import numpy as np
from numpy.typing import NDArray

_FLOAT = ">f2"


def pack(vector: NDArray[np.float32]) -> bytes:
    """For a binary COPY."""
    return struct.pack("!hh", len(vector), 0) + vector.astype(_FLOAT).tobytes()


def unpack(sent: memoryview) -> NDArray[np.float32]:
    """The result of `halfvec_send`."""
    return np.frombuffer(sent, _FLOAT, offset=4).astype(np.float32)


def layout(dimensions: int) -> list[tuple[str, str] | tuple[str, str, int]]:
    """The fields of a numpy record that reads many at once. The numbers are in `key`."""
    return [("header", "V4"), ("key", _FLOAT, dimensions)]


def literal(vector: NDArray[np.float32]) -> str:
    """For a parameter. Five digits tell any two 16-bit floats apart."""
    return "[" + ",".join(f"{value:.5g}" for value in vector.astype(np.float16).tolist()) + "]"
