"""Camera RAW, JPEG XL and ICO."""

import struct
import subprocess
import sys

import numpy as np
import pillow_jxl  # noqa: F401 (lets Pillow write JPEG XL)
import pytest
from PIL import Image, ImageOps
from tests.support.image_files import camera_raw, cutout, flattened, png_chunk
from tests.support.scenes import encoded, scene

from vitrail.errors import InputError
from vitrail.vision.decode import decode
from vitrail.vision.decode.formats import RAW_FORMATS, recognize

PHOTO = scene(0, (900, 600))
SMALL = scene(1, (96, 64))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b)).mean()


def refusal(content):
    with pytest.raises(InputError) as caught:
        decode(content)
    return caught.value.code


@pytest.mark.parametrize(("maker", "name"), [(None, "dng"), ("NIKON CORPORATION", "nef"), ("SONY", "arw")])
def test_a_raw_file_is_read_at_its_true_size(maker, name):
    picture = decode(camera_raw(PHOTO, maker=maker))
    assert (picture.format, picture.width, picture.height, picture.frames) == (name, 900, 600, 1)
    assert picture.rgb.shape == decode(PHOTO).rgb.shape


@pytest.mark.parametrize("size", [(160, 107), (160, 120), (600, 400)])
def test_a_raw_file_has_the_tones_of_its_preview(size):
    export = PHOTO.point(lambda level: 255 * (level / 255) ** 1.5)
    content = camera_raw(PHOTO, ImageOps.pad(export, size))
    assert difference(decode(content).rgb, decode(export).rgb) < 5
    assert difference(decode(content, pixels=None).rgb, export) < 5


@pytest.mark.parametrize(
    "preview", [Image.new("RGB", (600, 400)), scene(5, (600, 400))], ids=["blank", "other"]
)
def test_a_preview_that_shows_something_else_is_ignored(preview):
    developed = decode(camera_raw(PHOTO, preview)).rgb
    assert np.corrcoef(developed.ravel(), decode(PHOTO).rgb.ravel())[0, 1] > 0.9


def test_developing_keeps_the_highlights_and_a_color_that_prevails():
    warm = Image.blend(PHOTO, Image.new("RGB", PHOTO.size, "#a02800"), 0.6)
    warm.paste(PHOTO.crop((0, 0, 60, 60)).point(lambda level: 180 + level // 3))
    developed = decode(camera_raw(warm, Image.new("RGB", (160, 120))), pixels=None).rgb
    assert difference(developed, warm) < 5
    assert np.mean(developed[:58, :58] == 255) < 0.2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_is_turned_upright(orientation):
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    picture = decode(camera_raw(PHOTO, PHOTO.reduce(2), orientation=orientation))
    assert (picture.width, picture.height) == upright.size
    assert difference(picture.rgb, decode(upright).rgb) < 5


def test_a_tiff_from_a_camera_maker_stays_a_tiff():
    assert decode(encoded(SMALL, "TIFF", tiffinfo={271: "NIKON CORPORATION"})).format == "tiff"


@pytest.mark.parametrize("maker", [None, "SONY"])
@pytest.mark.parametrize("missing", [10, 500_000])
def test_a_cut_raw_file_is_refused_though_its_preview_is_whole(maker, missing):
    assert refusal(camera_raw(PHOTO, maker=maker)[:-missing]) == "truncated_image"


@pytest.mark.parametrize(
    "head",
    [
        *(b"II*\0\x10\0\0\0CR\x02\0", b"\0\0\0\x18ftypcrx ", b"II\x1a\0\0\0HEAPCCDR", b"FUJIFILMCCD-RAW "),
        *(b"IIRO\x08\0\0\0", b"IIU\0\x18\0\0\0", b"\0MRM"),
    ],
)
def test_other_raw_formats_reach_their_decoder(head):
    assert recognize(head) in RAW_FORMATS
    assert refusal(head + bytes(5000)) in ("unsupported_format", "truncated_image")


@pytest.mark.parametrize("container", [False, True])
def test_jpeg_xl_is_read_unless_it_is_cut(container):
    content = encoded(cutout(0), "JXL", use_container=container, effort=1)
    picture = decode(content, pixels=None)
    assert (picture.format, picture.width, picture.height, picture.frames) == ("jxl", 480, 360, 1)
    assert difference(picture.rgb, flattened(cutout(0), "white")) < 3
    assert refusal(content[:-200]) == "truncated_image"


def test_a_recompressed_jpeg_is_turned_exactly_once(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    (path := tmp_path / "turned.jpg").write_bytes(encoded(SMALL, exif=exif))
    with Image.open(path) as jpeg:
        content = encoded(jpeg, "JXL", lossless_jpeg=True)
    assert difference(decode(content).rgb, decode(path).rgb) < 3


@pytest.mark.parametrize("kind", ["png", "bmp"])
def test_an_icon_is_read_at_its_largest_size(kind):
    image = cutout(0).resize((64, 64))
    content = encoded(image, "ICO", sizes=[(16, 16), (64, 64), (32, 32)], bitmap_format=kind)
    picture = decode(content)
    assert (picture.format, picture.width, picture.height, picture.frames) == ("ico", 64, 64, 1)
    assert difference(picture.rgb, flattened(image, "white")) < 1
    assert refusal(content[:-200]) == refusal(content[:30]) == "truncated_image"


def test_too_many_pixels_are_refused_from_the_header():
    assert refusal(camera_raw(SMALL, claimed_size=(15_000, 10_000))) == "too_many_pixels"
    # No eighths, a height of 18 bits, and a ratio of 1:1.
    assert refusal(b"\xff\x0a" + (2 << 1 | 9_000 << 3 | 1 << 21).to_bytes(8, "little")) == "too_many_pixels"
    png = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", struct.pack(">II5B", 12_000, 12_000, 8, 6, 0, 0, 0))
    bitmap = struct.pack("<IiiHH24x", 40, 12_000, 12_000, 1, 32)
    for icon in (png + png_chunk(b"IDAT", b""), bitmap):
        assert refusal(struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(icon), 22) + icon) == (
            "too_many_pixels"
        )


def test_recognizing_a_file_loads_no_decoder():
    program = (
        "import sys, vitrail.client.folders; print({'PIL', 'cv2', 'numpy', 'rawpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
