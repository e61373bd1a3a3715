import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.support.shelf import collage, saved

from vitrail.vision.decode import fine_detail

PICTURE = collage(1, (480, 360))
SOUND = saved(PICTURE)


@pytest.mark.parametrize(
    "options",
    [{}, {"subsampling": 0}, {"optimize": True}, {"restart_marker_rows": 1}, {"mode": "L"}],
    ids=str,
)
def test_a_sample_of_a_jpegs_codes_agrees_with_its_pixels(options):
    for picture in (PICTURE, PICTURE.resize((1200, 900), Image.Resampling.BICUBIC)):
        content = saved(picture.convert(options.get("mode", "RGB")), quality=85, **options)
        expected = fine_detail.of_pixels(np.asarray(picture))
        assert fine_detail.of_jpeg(content) == pytest.approx(expected, abs=0.7)


def test_what_cannot_be_measured_has_no_value():
    assert fine_detail.of_jpeg(saved(PICTURE, progressive=True)) is None
    assert fine_detail.of_pixels(np.zeros((7, 500, 3), np.uint8)) is None
    assert fine_detail.of_pixels(np.full((64, 64, 3), 99, np.uint8)) is None


@settings(max_examples=1500)
@given(st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=8), st.integers(0, 30_000))
def test_no_damage_leads_it_outside_the_file(changes, length):
    """The tests compile kernels with checks on every index."""
    content = bytearray(SOUND)
    for place, byte in changes.items():
        content[place] = byte
    value = fine_detail.of_jpeg(bytes(content[:length]))
    assert value is None or np.isfinite(value)
