"""A flaw that leaves the picture whole does not count. One that cuts it does."""

import re
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tests.support.image_files import png_chunk
from tests.support.scenes import encoded, scene

from vitrail.errors import InputError
from vitrail.vision.decode import decode

SMALL = scene(1, (200, 136))
JPEGS = {
    "baseline": encoded(SMALL),
    "gray": encoded(SMALL.convert("L")),
    "cmyk": encoded(SMALL.convert("CMYK")),
    "progressive": encoded(SMALL, progressive=True),
    "restarts": encoded(SMALL, restart_marker_rows=1),
    "with a preview": encoded(SMALL, comment=encoded(SMALL.reduce(8))),
}
HUGE_TEXT = zlib.compress(b"<rdf:li>an ancestor</rdf:li>" * 200_000)
CHUNKS = {
    "large text": png_chunk(b"zTXt", b"workflow\0\0" + HUGE_TEXT),
    "large XMP": png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + HUGE_TEXT),
    "large profile": png_chunk(b"iCCP", b"profile\0\0" + HUGE_TEXT),
    "many texts": png_chunk(b"zTXt", b"exif\0\0" + zlib.compress(bytes(1_000_000))) * 200,
    "wrong checksum": png_chunk(b"tEXt", b"Comment\0text", damaged=True),
    "wrong checksum of XMP": png_chunk(b"tEXt", b"XML:com.adobe.xmp\0text", damaged=True),
    "wrong checksum of EXIF": png_chunk(b"eXIf", b"MM\0*", damaged=True),
    "unknown compression": png_chunk(b"zTXt", b"Comment\0\7text"),
    "not compressed": png_chunk(b"zTXt", b"exif\0\0text"),
    "short resolution": png_chunk(b"pHYs", b"\0"),
}


def refusal(content):
    with pytest.raises(InputError) as caught:
        decode(content)
    return caught.value.code


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("tail", [b"", b"\xff", b"\r\n", bytes(5000)], ids=["none", "half", "line", "zeros"])
def test_a_jpeg_needs_no_end_marker(kind, tail):
    assert np.array_equal(decode(JPEGS[kind][:-2] + tail).rgb, decode(JPEGS[kind]).rgb)


@given(st.sampled_from(list(JPEGS)), st.integers(3, 4000))
def test_a_jpeg_that_lacks_any_more_is_refused(kind, missing):
    assert refusal(JPEGS[kind][:-missing]) == "truncated_image"


@pytest.mark.parametrize("kind", ["progressive", "restarts"])
def test_a_jpeg_cut_just_at_a_marker_is_refused(kind):
    content = JPEGS[kind]
    cuts = [found.start() for found in re.finditer(rb"\xff[\xc4\xda\xd0-\xd7]", content)]
    assert {refusal(content[:cut]) for cut in cuts} == {"truncated_image"}


@pytest.mark.parametrize("kind", JPEGS)
def test_a_cut_jpeg_that_was_filled_up_with_zeros_is_refused(kind):
    content = JPEGS[kind]
    assert refusal(content[: len(content) * 3 // 4].ljust(4 * len(content), b"\0")) == "truncated_image"


def test_what_follows_a_jpegs_end_does_not_matter():
    content = JPEGS["with a preview"]
    assert np.array_equal(decode(content + b"a video \xff\xda and more").rgb, decode(content).rgb)


@pytest.mark.parametrize("kind", CHUNKS)
@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
def test_a_png_is_read_whatever_its_other_chunks_hold(kind, mode, place):
    content = encoded(SMALL.convert(mode), "PNG")
    flawed = content[:place] + CHUNKS[kind] + content[place:]
    assert np.array_equal(decode(flawed).rgb, decode(content).rgb)
    assert refusal(flawed[: flawed.index(b"IDAT") + 1000]) == "truncated_image"


@pytest.mark.parametrize("kind", ["eXIf", "text", "XMP"])
def test_an_orientation_outlives_a_damaged_neighbor(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = b"\nexif\n%d\n%s" % (len(exif.tobytes()), exif.tobytes().hex().encode())
    chunk = {
        "eXIf": png_chunk(b"eXIf", exif.tobytes()[6:]),
        "text": png_chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile)),
        "XMP": png_chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0<x tiff:Orientation="6"/>'),
    }[kind]
    content = encoded(SMALL, "PNG")
    picture = decode(content[:33] + CHUNKS["wrong checksum"] + chunk + content[33:])
    assert (picture.height, picture.width) == SMALL.size
