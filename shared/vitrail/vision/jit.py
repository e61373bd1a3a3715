"""How every pixel loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    The disk cache notices changes to the kernel's own file only, so a kernel takes nothing from elsewhere
    but `quads`, `count_bits` and the columns of a table of groups. After changing those, delete
    `__pycache__`. Kernels cast hot indexes to unsigned, which spares numba's test for negative ones.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel that may add floats in any order, so that its sums vectorize."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, compile_(function))


@kernel
def count_bits(word: np.uint64) -> np.uint64:
    # LLVM turns this well-known form into the processor's own instruction.
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
