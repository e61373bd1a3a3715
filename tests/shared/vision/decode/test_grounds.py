import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from tests.support.image_files import cutout, flattened, logo
from tests.support.scenes import encoded, scene

from vitrail.vision.decode import decode, encode_thumbnail, ground_guesses, thumbnail_of, thumbnail_picture


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b)).mean()


def beside(left, right):
    both = Image.new("RGBA", (left.width + right.width, left.height))
    both.paste(left)
    both.paste(right, (left.width, 0))
    return both


def translucent(image, opacity):
    image.putalpha(image.getchannel("A").point(lambda level: level * opacity))
    return image


def sticker():
    inner = logo(1, "red")
    rim = Image.new("RGBA", inner.size, "white")
    rim.putalpha(inner.getchannel("A").filter(ImageFilter.MaxFilter(9)))
    return Image.alpha_composite(rim, inner)


def window():
    image = Image.new("RGBA", (400, 300))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, 399, 299), 20, "white")
    draw.text((30, 30), "A window with some text in it\n" * 5, "black", font_size=20)
    return image


def outlined():
    image = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(image).ellipse((20, 20, 180, 180), "white", "black", 2)
    return image


@pytest.mark.parametrize(
    ("image", "ground"),
    [
        pytest.param(logo(0), 0, id="white"),
        pytest.param(logo(0, "#f0f0eb"), 0, id="off-white"),
        pytest.param(logo(0, size=(32, 32)), 0, id="small"),
        pytest.param(translucent(logo(0), 0.3), 0, id="translucent"),
        pytest.param(beside(logo(0, "red"), logo(1)), 0, id="white beside red"),
        pytest.param(beside(logo(0, "black"), logo(1)), 128, id="white beside black"),
        pytest.param(logo(0, "black"), 255, id="black"),
        pytest.param(logo(0, "yellow"), 255, id="yellow"),
        pytest.param(logo(0, "silver"), 255, id="silver"),
        pytest.param(translucent(logo(0, "black"), 0.08), 255, id="shadow"),
        pytest.param(cutout(0), 255, id="cutout"),
        pytest.param(sticker(), 255, id="sticker"),
        pytest.param(window(), 255, id="window"),
        pytest.param(outlined(), 255, id="outlined"),
    ],
)
def test_the_ground_is_white_unless_that_hides_the_picture(image, ground):
    content = encoded(image, "PNG")
    picture = decode(content, pixels=None)
    assert picture.ground == decode(content).ground == ground
    assert difference(picture.rgb, flattened(image, (ground,) * 3)) < 0.5


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("LA", "PNG"),
        ("P", "PNG"),
        ("RGBA", "GIF"),
        *(("RGBA", name) for name in ["WEBP", "AVIF", "TIFF", "ICO"]),
    ],
)
def test_white_artwork_shows_in_every_format(mode, name):
    image = logo(2)
    image.putalpha(image.getchannel("A").point(lambda level: 255 * (level > 127)))
    picture = decode(encoded(image.convert(mode), name), pixels=None)
    assert difference(picture.rgb, flattened(image, "black")) < 3


def test_a_thumbnail_keeps_the_alpha_channel_and_is_still_a_plain_jpeg():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = decode(encoded(cutout(0), "PNG", exif=exif))
    thumbnail = thumbnail_of(picture)
    stored = thumbnail_picture(thumbnail)
    assert np.array_equal(stored.alpha, picture.alpha)
    assert np.array_equal(
        Image.open(io.BytesIO(thumbnail)), Image.open(io.BytesIO(encode_thumbnail(picture.rgb)))
    )
    (on_black,) = stored.other_grounds()
    assert difference(on_black, decode(flattened(cutout(0), "black").rotate(-90, expand=True)).rgb) < 6


def test_an_opaque_alpha_channel_counts_for_nothing():
    picture = decode(encoded(scene(0).convert("RGBA"), "PNG"))
    assert picture.alpha is None
    assert thumbnail_of(picture) == encode_thumbnail(picture.rgb)
    assert ground_guesses(picture) == []


@pytest.mark.parametrize("color", ["white", "black"])
def test_a_ground_that_would_be_blank_is_never_offered(color):
    assert thumbnail_picture(thumbnail_of(decode(logo(0, color)))).other_grounds() == []


def test_a_black_surround_is_guessed_to_be_transparent():
    (guess,) = ground_guesses(decode(encoded(flattened(cutout(0), "black"))))
    assert difference(guess, decode(cutout(0)).rgb) < 6
