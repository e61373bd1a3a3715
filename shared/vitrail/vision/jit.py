"""How every pixel loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    The disk cache notices changes to the kernel's own file only, so a kernel takes nothing from elsewhere
    but `quads` and the columns of a table of groups. After changing those, delete `__pycache__`.
    Kernels cast hot indexes to unsigned, which spares numba's test for negative ones.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel that may add floats in any order, so that its sums vectorize."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, compile_(function))
