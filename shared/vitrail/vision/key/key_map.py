"""The fitted constants behind both keys. `python -m fitting.search_key` writes the file."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAP_FILE = Path(__file__).with_suffix(".npz")


@cache
def shipped_map() -> dict[str, NDArray[np.float32]]:
    with np.load(MAP_FILE) as arrays:
        return {name: np.ascontiguousarray(arrays[name], np.float32) for name in arrays.files}
