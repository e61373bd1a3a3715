import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vitrail.errors import InputError
from vitrail.vision.decode import decode
from vitrail.vision.decode.png_pixels import decode_rgb


def png(compressed, width, height):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    data = chunk(b"IDAT", compressed[:9]) + chunk(b"IDAT", compressed[9:])
    return b"\x89PNG\r\n\x1a\n" + header + data + chunk(b"IEND", b"")


def random_lines(seed, width, filters, levels=256):
    lines = np.random.default_rng(seed).integers(0, levels, (len(filters), 1 + 3 * width), np.uint8)
    lines[:, 0] = filters
    return zlib.compress(lines.tobytes())


@given(
    st.integers(0, 99),
    st.integers(1, 200),
    st.lists(st.integers(0, 4), min_size=1, max_size=30),
    st.sampled_from([2, 256]),
)
def test_every_mix_of_filters_gives_the_pixels_that_pillow_gives(seed, width, filters, levels):
    compressed = random_lines(seed, width, filters, levels)
    content = png(compressed, width, len(filters))
    expected = np.asarray(Image.open(io.BytesIO(content)))
    assert np.array_equal(decode_rgb(compressed, width, len(filters)), expected)
    assert np.array_equal(decode(content, pixels=None).rgb, expected)


@pytest.mark.parametrize(
    "compressed",
    [random_lines(0, 40, [4] * 30)[:-900], random_lines(0, 40, [9] * 30)],
    ids=["cut", "bad filter"],
)
def test_unsound_data_is_refused(compressed):
    with pytest.raises(InputError):
        decode(png(compressed, 40, 30))
