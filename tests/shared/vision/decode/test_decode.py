import base64
import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from tests.support.scenes import encoded, scene

from vitrail.errors import InputError, TooLargeError
from vitrail.vision.decode import THUMBNAIL_PIXELS, decode, decode_thumbnail, encode_thumbnail, resize
from vitrail.vision.decode.jpeg import is_bare_jpeg

FORMATS = ["jpeg", "png", "gif", "webp", "avif", "tiff", "bmp"]
SCENE, SMALL = scene(0, (640, 480)), scene(1, (96, 64))
SMALL_FILES = [encoded(SMALL, name) for name in FORMATS]
# Red beside blue, 96 × 64, stored with a quarter turn.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAA"
    "ADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAAEwAAgAAAAACEQABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAA"
    "AAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAA"
    "kAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoDCBBZbq"
    "SSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABgAAAAQAAAABBw"
    "aXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAHht"
    "ZGF0AAAASCgBr1iK2A6SX//znd//lR6Q+xK86N3/z6eF+oa0/4tARDEhHpfO0nKcTSQkinW6BSSZ44Rw/hu9XaEIFLIyJ1vXK8Lz"
    "9iA52AAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b)).mean()


def failure(content, **options):
    with pytest.raises(InputError) as caught:
        decode(content, **options)
    return caught.value


def deep_file(samples, extension):
    return cv2.imencode(extension, samples[..., ::-1] if samples.ndim == 3 else samples)[1].tobytes()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_nearly_the_same_pixels(name):
    picture = decode(encoded(SCENE, name))
    assert (picture.format, picture.width, picture.height) == (name, 640, 480)
    assert picture.rgb.shape == (194, 258, 3)
    assert picture.rgb.flags.c_contiguous
    assert difference(picture.rgb, decode(SCENE).rgb) < 5


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "MPO", {"save_all": True, "append_images": [SMALL]}),
        ("RGB", "PNG", {"save_all": True, "append_images": [ImageOps.invert(SCENE)]}),
        ("RGB", "GIF", {"save_all": True, "append_images": [ImageOps.invert(SCENE)]}),
        ("RGB", "WEBP", {"save_all": True, "append_images": [ImageOps.invert(SCENE)]}),
    ],
)
def test_variants_give_their_first_picture(mode, name, options):
    assert difference(decode(encoded(SCENE.convert(mode), name, **options)).rgb, decode(SCENE).rgb) < 5


def test_heic_is_turned_exactly_once():
    picture = decode(HEIC)
    assert (picture.format, picture.width, picture.height) == ("heic", 64, 96)
    assert difference(picture.rgb[[5, -5], 5], [[255, 0, 0], [0, 0, 255]]) < 3


@pytest.mark.parametrize("name", ["jpeg", "png"])
def test_a_large_file_gives_the_pixels_of_a_small_one(name):
    large = encoded(SCENE.resize((2800, 2100), Image.Resampling.BICUBIC), name, compress_level=1)
    assert difference(decode(large).rgb, decode(SCENE).rgb) < 3


@pytest.mark.parametrize("name", ["jpeg", "png", "webp", "avif", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_before_the_box(name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(SMALL, name, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    height, width = upright.shape[:2]
    picture = decode(content, box=(0.25, 0, 0.5, 0.75))
    assert (picture.width, picture.height) == (width, height)
    assert difference(picture.rgb, upright[: height * 3 // 4, width // 4 : width // 2]) < 1


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_has_the_same_pixels_with_and_without_metadata(mode, progressive):
    exif = Image.Exif()
    exif[0x0131] = "an editor"
    bare, tagged = (
        encoded(SCENE.convert(mode), progressive=progressive, **extra) for extra in ({}, {"exif": exif})
    )
    assert (is_bare_jpeg(bare), is_bare_jpeg(tagged)) == (True, False)
    assert np.array_equal(decode(bare).rgb, decode(tagged).rgb)


def test_an_orientation_counts_even_behind_a_jpegs_tables():
    exif = Image.Exif()
    exif[0x0112] = 6
    bare, segment = encoded(SMALL), exif.tobytes()
    scan = bare.index(b"\xff\xda")
    picture = decode(bare[:scan] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + bare[scan:])
    assert (picture.height, picture.width) == SMALL.size


def test_a_small_box_keeps_its_detail():
    assert decode(encoded(SCENE), box=(0.5, 0.5, 0.75, 0.75)).rgb.shape == (120, 160, 3)
    assert decode(encoded(SCENE), box=(0.9999, 0.9999, 1, 1)).rgb.shape == (1, 1, 3)
    assert failure(encoded(SCENE), box=(0.5, 0, 0.5, 1)).code == "bad_box"


@pytest.mark.parametrize(
    ("mode", "color", "options"),
    [
        ("RGBA", (200, 0, 0, 0), {}),
        ("LA", (9, 0), {}),
        ("RGB", (1, 2, 3), {"transparency": (1, 2, 3)}),
        ("P", 0, {"transparency": 0}),
        ("I;16", 700, {"transparency": 700}),
    ],
)
def test_transparency_becomes_white(mode, color, options):
    assert decode(encoded(Image.new(mode, (8, 8), color), "PNG", **options)).rgb.min() == 255


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("factor", "dtype", "extension"),
    [(257, "u2", ".png"), (16, "u2", ".png"), (16, "u2", ".tif"), (4, "u2", ".tif"), (1 / 255, "f4", ".tif")],
)
def test_deep_files_look_like_their_8_bit_export(mode, factor, dtype, extension):
    image = SMALL.convert(mode)
    samples = (np.asarray(image, float) * factor).astype(dtype)
    assert difference(decode(deep_file(samples, extension)).rgb, image.convert("RGB")) < 1


def test_a_hot_pixel_does_not_darken_12_bit_data():
    samples = np.asarray(SMALL.convert("L"), np.uint16) * 16
    samples[0, 0] = 65535
    assert difference(decode(deep_file(samples, ".png")).rgb[..., 0], SMALL.convert("L")) < 1


@pytest.mark.parametrize(
    ("low", "high", "dtype"), [(29000, 29500, "u2"), (-1000, 3000, "i2"), (0, 1e-3, "f4")]
)
def test_other_ranges_are_stretched(low, high, dtype):
    ramp = np.tile(np.linspace(low, high, 256), (4, 1)).astype(dtype)
    assert difference(decode(deep_file(ramp, ".tif")).rgb[0, :, 0], np.arange(256)) < 1


def test_missing_float_values_are_black():
    samples = np.array([[np.nan, 0, 1, np.inf]], np.float32)
    assert decode(Image.fromarray(samples)).rgb[0, :, 0].tolist() == [0, 0, 255, 255]


def test_a_color_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"-XYZ").replace(b"bXYZ", b"rXYZ").replace(b"-XYZ", b"bXYZ")
    red = Image.new("RGB", (8, 8), "red")
    for profile, color in ((swapped, (0, 0, 255)), (srgb, (255, 0, 0)), (b"rubbish", (255, 0, 0))):
        assert difference(decode(encoded(red, "PNG", icc_profile=profile)).rgb, color) < 2


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"", "not_an_image", "empty"),
        (b'{"error": "gone"}', "not_an_image", "not an image"),
        (b"\n<!DOCTYPE html><html><svg></svg>", "html_page", "web page"),
        (b'<?xml version="1.0"?>\n<!-- drawn --><svg><title>a</title></svg>', "unsupported_format", "SVG"),
        (b"%PDF-1.7", "unsupported_format", "PDF"),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "unsupported_format", "Video"),
        (b"\xff\xd8\xff\xda\0\0\xff\xd9", "broken_image", "damaged"),
    ],
)
def test_refusals_name_their_cause(content, code, words):
    error = failure(content)
    assert error.code == code
    assert words in error.message


def test_a_missing_file_is_named(tmp_path):
    assert "gone.jpg" in failure(tmp_path / "gone.jpg").message


@pytest.mark.parametrize("content", [*SMALL_FILES, HEIC], ids=[*FORMATS, "heic"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_a_cut_file_is_never_decoded(content, share):
    assert failure(content[: int(len(content) * share)]).code == "truncated_image"


@pytest.mark.parametrize("size", [(20_000, 20_000), (1, 5_000_000)])
def test_too_many_pixels_are_refused_from_the_header(size):
    png = encoded(SMALL, "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + png[24:29]
    error = failure(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert isinstance(error, TooLargeError)
    assert error.code == "too_many_pixels"


def test_a_100_megapixel_photo_is_read():
    picture = decode(encoded(Image.new("L", (12_000, 8_500), 90)))
    assert (picture.width, picture.height) == (12_000, 8_500)
    assert difference(picture.rgb, 90) < 1


@given(st.sampled_from([*SMALL_FILES, HEIC]), st.integers(0, 2**32))
def test_damage_gives_a_picture_or_an_input_error(content, seed):
    random = np.random.default_rng(seed)
    damaged = np.frombuffer(content, np.uint8).copy()
    damaged[random.integers(0, 400, 3)] = random.integers(0, 256, 3)
    try:
        picture = decode(damaged.tobytes())
    except InputError:
        return
    assert picture.rgb.shape[2] == 3


@given(st.integers(1, 900), st.integers(1, 900), st.sampled_from(["jpeg", "bmp"]))
def test_shrinking_keeps_the_aspect_and_never_enlarges(width, height, name):
    rows, columns, _ = decode(encoded(Image.new("RGB", (width, height)), name)).rgb.shape
    assert min(width * height, 0.7 * THUMBNAIL_PIXELS) <= rows * columns <= 1.02 * THUMBNAIL_PIXELS
    assert columns <= width
    assert abs(columns * height - rows * width) <= width + height


def test_resize_goes_both_ways():
    assert resize(np.asarray(SMALL), 4 * 96 * 64).shape == (128, 192, 3)
    assert resize(np.asarray(SMALL), 96 * 4).shape == (16, 24, 3)


def test_a_thumbnail_keeps_the_picture_and_no_metadata():
    rgb = decode(encoded(SCENE, comment=b"private")).rgb
    thumbnail = encode_thumbnail(rgb)
    assert b"private" not in thumbnail
    assert difference(decode_thumbnail(thumbnail), rgb) < 10
