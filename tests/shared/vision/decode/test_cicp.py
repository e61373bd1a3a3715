"""The samples are sRGB colors, worked out for each color space from the standards' own tables."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from vitrail.vision.decode import decode


def avif(image, primaries, transfer):
    file = io.BytesIO()
    image.save(file, "AVIF", quality=100, subsampling="4:4:4")
    start = file.getvalue().index(b"colrnclx") + 8
    file.getbuffer()[start : start + 4] = struct.pack(">HH", primaries, transfer)
    return file.getvalue()


def heic(image, primaries, transfer):
    file = io.BytesIO()
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    pillow_heif.from_pillow(image).save(file, quality=100, chroma=444, **codes)
    return file.getvalue()


def png(image, primaries, transfer):
    file, chunks = io.BytesIO(), PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    image.save(file, "PNG", pnginfo=chunks)
    return file.getvalue()


@pytest.mark.parametrize("save", [avif, heic, png])
@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (1, 13, (200, 100, 50), (200, 100, 50)),
        (2, 2, (200, 100, 50), (200, 100, 50)),
        (12, 13, (187, 105, 62), (200, 100, 50)),
        (9, 13, (170, 111, 63), (200, 100, 50)),
        (1, 8, (147, 32, 8), (200, 100, 50)),
        (9, 16, (97, 97, 97), (100, 100, 100)),  # BT.2408 puts a gray card at 38% in both,
        (9, 18, (97, 97, 97), (100, 100, 100)),
        (9, 16, (148, 148, 148), (243, 243, 243)),  # and paper at 58% and 75%.
        (9, 18, (191, 191, 191), (243, 243, 243)),
        (9, 16, (255, 255, 255), (255, 255, 255)),
    ],
)
def test_colors_are_converted_to_srgb(save, primaries, transfer, stored, shown):
    picture = decode(save(Image.new("RGB", (32, 32), stored), primaries, transfer))
    assert np.abs(picture.rgb.astype(int) - shown).max() <= 4


def test_what_is_transparent_stays_white():
    image = Image.new("RGBA", (32, 32), (0, 0, 0, 0))
    image.paste((97, 97, 97, 255), (0, 0, 16, 32))
    rgb = decode(avif(image, 9, 16)).rgb.astype(int)
    assert np.abs(rgb[0, [0, -1]] - [[100], [255]]).max() <= 4
