"""How every pixel loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    The disk cache notices changes to the kernel's own file only, so a kernel uses no constant and no other
    kernel from elsewhere. Kernels cast hot indexes to unsigned, which spares numba's test for negative ones.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
