"""Counting bits inside a kernel, with the processor's own instruction."""

from typing import Any

from numba import extending, types

_numba: Any = extending  # Its decorators have no type information.


def _count_bits(_: object, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(*values)


count_bits = _numba.intrinsic(_count_bits)
