import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from tests.support.shelf import collage, saved

from vitrail.flags import flags_of
from vitrail.vision import quality
from vitrail.vision.describe import describe

SIZE = (480, 360)


def plain(color):
    return Image.new("RGB", SIZE, color)


def pasted(ground, image):
    ground.paste(image, [(outer - inner) // 2 for outer, inner in zip(ground.size, image.size, strict=True)])
    return ground


def blurred(photo, radius=4):
    return photo.filter(ImageFilter.GaussianBlur(radius))


def shaken(photo):
    return Image.fromarray(np.mean([np.roll(photo, n, axis=1) for n in range(30)], axis=0).astype(np.uint8))


def darkened(photo):
    return ImageEnhance.Brightness(photo).enhance(0.2)


def with_lamps(image):
    for x in (60, 200, 390):
        ImageDraw.Draw(image).circle((x, x // 3), 3, (255, 220, 150))
    return image


def halves(top, bottom):
    image = plain(top)
    image.paste(bottom, (0, 180, *SIZE))
    return image


def noisy_gray(_):
    return Image.fromarray(np.random.default_rng(0).normal(128, 5, (360, 480, 3)).astype(np.uint8))


CASES = {
    "photo": (lambda photo: photo, []),
    "blurred": (blurred, ["blurry"]),
    "shaken": (shaken, ["blurry"]),
    "blurred in a frame": (lambda photo: pasted(Image.new("RGB", (520, 440)), blurred(photo)), ["blurry"]),
    "sharp subject": (lambda photo: pasted(blurred(photo), photo.crop((0, 0, 160, 120))), []),
    "dark": (darkened, ["dark"]),
    "night": (lambda photo: with_lamps(darkened(photo)), []),
    "faded": (lambda photo: Image.blend(photo, plain("white"), 0.7), ["washed_out"]),
    "flat": (lambda photo: ImageEnhance.Contrast(photo).enhance(0.2), ["washed_out"]),
    "overexposed": (lambda photo: ImageEnhance.Brightness(photo).enhance(4), ["washed_out"]),
    "on white": (lambda photo: pasted(plain("white"), photo.resize((90, 70))), []),
    "on off-white": (lambda _: pasted(plain("#f4f4f4"), Image.new("RGB", (90, 70), "orange")), []),
    "black on white": (lambda _: pasted(plain("white"), Image.new("RGB", (200, 150))), []),
    "pale on white": (lambda _: pasted(plain("white"), Image.new("RGB", (200, 150), "#ccc")), []),
    "white": (lambda _: plain("white"), ["blank"]),
    "black": (lambda _: plain("black"), ["dark", "blank"]),
    "noise": (noisy_gray, ["blank"]),
    "horizon": (lambda _: halves("skyblue", "navy"), []),
    "icon": (lambda photo: photo.resize((64, 48)), ["tiny"]),
    "banner": (lambda photo: photo.crop((0, 100, 480, 190)), ["odd_shape"]),
    "one pixel": (lambda _: Image.new("RGB", (1, 1), "white"), ["blank", "tiny"]),
}


@pytest.mark.parametrize("name", CASES)
def test_an_image_gets_its_flags_from_its_file_and_from_its_thumbnail(name):
    make, expected = CASES[name]
    image = describe(saved(make(collage(1, SIZE)), quality=90))
    stored = quality.thumbnail_scores(image.thumbnail) | quality.size_scores(image.width, image.height)
    assert image.flags == flags_of(stored) == expected


def test_two_colors_of_one_gray_are_not_blank():
    assert "blank" not in describe(halves((200, 60, 60), (20, 150, 70))).flags


def test_a_crisp_level_edge_is_sharp_wherever_it_lies():
    for top in range(100, 108):
        for box in [(0, top, *SIZE), (150, top, 300, top + 120)]:
            image = plain("white")
            image.paste("navy", box)
            assert describe(image).flags == []


def test_the_blur_score_rises_with_the_blur():
    scores = [describe(blurred(collage(2, SIZE), radius)).flag_scores["blurry"] for radius in (0, 1, 2, 4, 8)]
    assert scores == sorted(set(scores))


@pytest.mark.parametrize(
    ("size", "expected"),
    [((80, 80), []), ((79, 81), ["tiny"]), ((3999, 1000), []), ((1000, 4000), ["odd_shape"])],
)
def test_the_limits_of_size_are_exact(size, expected):
    assert flags_of(quality.size_scores(*size)) == expected


def test_any_shape_gets_scores_from_0_to_1():
    random = np.random.default_rng(0)
    for width, height in [(1, 900), (900, 1), (12, 12), (11, 13), *random.integers(1, 60, (15, 2))]:
        image = Image.fromarray(random.integers(0, 256, (height, width, 3), np.uint8))
        assert all(0 <= score <= 1 for score in describe(image).flag_scores.values())
