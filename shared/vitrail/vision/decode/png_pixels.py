"""The pixels of the most common kind of PNG: 8-bit RGB, not interlaced. libpng takes twice as long."""

import deflate
import numpy as np
from numpy import int32, uint64
from numpy.typing import NDArray

from vitrail.vision.decode.resizing import Pixels
from vitrail.vision.jit import kernel

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def decode_rgb(compressed: bytes, width: int, height: int) -> Pixels | None:
    """Inflate and unfilter the joined IDAT chunks. None if anything about them is unusual."""
    size = height * (1 + 3 * width)
    try:
        inflated = deflate.zlib_decompress(compressed, size)
    except deflate.DeflateError:
        return None
    if len(inflated) != size:
        return None
    lines = np.frombuffer(inflated, np.uint8).reshape(height, -1)
    return _unfilter(lines).reshape(height, width, 3) if lines[:, 0].max() <= _PAETH else None


def warm_up() -> None:
    decode_rgb(bytes(deflate.zlib_compress(bytes(4))), 1, 1)


@kernel
def _unfilter(lines: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each line starts with its filter's number. A filter predicts a byte from its neighbors."""
    length = uint64(lines.shape[1] - 1)
    rows = np.empty((lines.shape[0], lines.shape[1] - 1), np.uint8)
    above = np.zeros(lines.shape[1] - 1, np.uint8)
    one, two, three = uint64(1), uint64(2), uint64(3)

    def paeth(left: int32, up: int32, corner: int32) -> int32:
        """The neighbor nearest to left + up - corner, in a form that compiles without branches."""
        threshold = 3 * corner - left - up
        low, high = min(left, up), max(left, up)
        return int32(high if threshold <= low else low if high <= threshold else corner)

    for y in range(len(rows)):
        kind, line, row = lines[y, 0], lines[y, 1:], rows[y]
        red = green = blue = int32(0)
        if kind == _PAETH:
            # The three channels are independent, so the processor works on them side by side.
            corners = red, green, blue
            for x in range(uint64(0), length, three):
                ups = int32(above[x]), int32(above[x + one]), int32(above[x + two])
                row[x] = red = int32((line[x] + paeth(red, ups[0], corners[0])) & 255)
                row[x + one] = green = int32((line[x + one] + paeth(green, ups[1], corners[1])) & 255)
                row[x + two] = blue = int32((line[x + two] + paeth(blue, ups[2], corners[2])) & 255)
                corners = ups
        elif kind in (_SUB, _AVERAGE):
            halve = int32(kind == _AVERAGE)
            for x in range(uint64(0), length, three):
                row[x] = red = int32((line[x] + (red + halve * above[x] >> halve)) & 255)
                row[x + one] = green = int32(
                    (line[x + one] + (green + halve * above[x + one] >> halve)) & 255
                )
                row[x + two] = blue = int32((line[x + two] + (blue + halve * above[x + two] >> halve)) & 255)
        else:
            adds = np.uint8(kind == _UP)
            for x in range(length):
                row[x] = line[x] + adds * above[x]
        above = row
    return rows
