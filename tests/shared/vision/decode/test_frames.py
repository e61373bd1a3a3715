import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from tests.support.image_files import animation, flattened, logo
from tests.support.scenes import encoded, scene

from vitrail.errors import InputError
from vitrail.vision.decode import decode
from vitrail.vision.decode.limits import MAX_FRAMES

SMALL = scene(1, (96, 64))
OTHER = ImageOps.invert(SMALL)
BLACK = Image.new("RGB", SMALL.size)
NAMES = ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "HEIF"]


@pytest.fixture(autouse=True)
def _writes_heif():
    import pillow_heif.HeifImagePlugin  # noqa: F401


def shows(content, image):
    return np.abs(decode(content, pixels=None).rgb - np.asarray(image, float)).mean() < 10


@pytest.mark.parametrize("name", NAMES)
def test_frames_are_counted(name):
    assert decode(animation([SMALL, OTHER, BLACK], name)).frames == 3
    assert decode(encoded(SMALL, name)).frames == 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("color", ["black", "white", "navy"])
def test_a_blank_first_frame_is_passed_over(name, color):
    content = animation([Image.new("RGB", SMALL.size, color), SMALL, OTHER, BLACK], name)
    assert shows(content, SMALL)
    assert decode(content).frames == 4


def test_a_picture_that_fades_in_is_taken_at_full_strength():
    fading = [ImageEnhance.Brightness(SMALL).enhance(share) for share in np.linspace(0, 1, 8)]
    assert shows(animation([*fading, *fading[::-1]]), SMALL)


def test_noise_is_as_blank_as_black():
    noise = np.random.default_rng(0).integers(0, 10, (64, 96, 3), np.uint8)
    assert shows(animation([Image.fromarray(noise), SMALL], "PNG"), SMALL)


@pytest.mark.parametrize("name", ["PNG", "WEBP"])
def test_white_artwork_behind_a_transparent_frame_is_found(name):
    assert shows(animation([Image.new("RGBA", (256, 256)), logo(0)], name), flattened(logo(0), "black"))


def test_a_blank_page_of_16_bits_is_passed_over():
    gray = SMALL.convert("L")
    pages = [Image.fromarray(np.asarray(gray, np.uint16) * factor) for factor in (0, 257)]
    assert shows(animation(pages, "TIFF"), gray.convert("RGB"))


def test_an_animation_of_plain_colors_keeps_its_first():
    assert shows(animation([BLACK, Image.new("RGB", SMALL.size, "red")]), BLACK)


def test_a_tiffs_preview_is_no_page():
    preview, page = SMALL.reduce(4), SMALL.copy()
    page.encoderinfo = {"tiffinfo": {254: 0}}
    picture = decode(animation([preview, page], "TIFF", tiffinfo={254: 1}))
    assert (picture.width, picture.height, picture.frames) == (96, 64, 1)


@pytest.mark.parametrize("name", ["GIF", "PNG"])
def test_a_file_cut_before_its_first_real_picture_is_refused(name):
    content = animation([BLACK, SMALL], name)
    with pytest.raises(InputError) as caught:
        decode(content[:-500])
    assert caught.value.code == "truncated_image"


def test_countless_blank_frames_are_not_all_read():
    dot = encoded(Image.new("P", (1, 1)), "GIF")
    frame = dot[dot.rindex(b",") : -1]
    assert decode(dot[:-1] + frame * 1_000_000 + b";").frames == MAX_FRAMES
