"""The ways people change a picture before they post it again. Each edit takes an image and a generator."""

import io
import string

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps


def saved(image, quality=85):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=int(quality))
    return buffer.getvalue()


def words(random, count):
    letters = list(string.ascii_lowercase)
    return " ".join("".join(random.choice(letters, random.integers(3, 8))) for _ in range(count))


def scaled(image, across, down=None):
    size = max(1, round(image.width * across)), max(1, round(image.height * (down or across)))
    return image.resize(size, Image.Resampling.BICUBIC)


def shrink(image, random):
    return Image.open(io.BytesIO(saved(scaled(image, 0.4), 30)))


def gray(image, random):
    return image.convert("L").convert("RGB")


def brightness(image, random):
    return ImageEnhance.Brightness(image).enhance(random.choice([0.6, 0.75, 1.3, 1.45]))


def contrast(image, random):
    return ImageEnhance.Contrast(image).enhance(random.choice([0.5, 0.7, 1.4, 1.7]))


def hue(image, random):
    hues, *rest = image.convert("HSV").split()
    shift = int(random.integers(20, 236))
    return Image.merge("HSV", [hues.point(lambda value: (value + shift) % 256), *rest]).convert("RGB")


def caption(image, random):
    image = image.copy()
    bar = round(image.height * 0.18)
    top = 0 if random.random() < 0.3 else image.height - bar
    paper, ink = random.permutation(["black", "white"])
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, image.width, top + bar), fill=str(paper))
    draw.text((8, top + bar / 5), words(random, 5), fill=str(ink), font=ImageFont.load_default(bar / 2 + 1))
    return image


def watermark(image, random):
    layer = Image.new("L", image.size)
    draw, text = ImageDraw.Draw(layer), words(random, 2)
    tiled = random.random() < 0.4
    font = ImageFont.load_default(image.width / (16 if tiled else 8))
    rows = np.arange(0.1, 1, 0.2) if tiled else [random.uniform(0.3, 0.8)]
    for row in rows:
        place = image.width / 2, image.height * row
        draw.text(place, f"{text}    {text}" if tiled else text, 110 if tiled else 170, font, anchor="mm")
    layer = layer.rotate(random.choice([0, 25]), Image.Resampling.BILINEAR)
    return Image.composite(Image.new("RGB", image.size, (225, 225, 225)), image, layer)


def sticker(image, random):
    image = image.copy()
    side = 0.3 * min(image.size)
    left, top = random.uniform(0, image.width - side), random.uniform(0, image.height - side)
    draw = ImageDraw.Draw(image)
    draw.ellipse((left, top, left + side, top + side), fill=tuple(random.integers(0, 256, 3).tolist()))
    draw.text((left + side / 2, top + side / 2), "SALE", "white", ImageFont.load_default(side / 3), "mm")
    return image


def border(image, random):
    width = round(image.width * random.uniform(0.05, 0.15))
    sides = (width, width) if random.random() < 0.7 else (0, 2 * width)
    return ImageOps.expand(image, sides, str(random.choice(["white", "white", "black", "teal"])))


def screenshot(image, random):
    page = Image.new("RGB", (round(image.width * 1.25), round(image.height * 1.6)), (245, 245, 248))
    draw, line = ImageDraw.Draw(page), image.height * 0.07
    draw.rectangle((0, 0, page.width, 2 * line), fill=(40, 70, 130))
    for row in (0.5, 18, 19.5, 21):
        ink = "white" if row < 1 else "black"
        draw.text((line, row * line), words(random, 6), ink, ImageFont.load_default(line * 0.8))
    page.paste(image, (round(image.width * random.uniform(0.03, 0.22)), round(3 * line)))
    return page


def mirror(image, random):
    return ImageOps.mirror(image)


def turn(image, random):
    return image.rotate(90 * random.integers(1, 4), expand=True)


def tilt(image, random):
    angle = random.uniform(2, 10) * random.choice([-1, 1])
    fill = str(random.choice(["black", "white"]))
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=random.random() < 0.5, fillcolor=fill)


def crop_keeping(share):
    """A crop anywhere in the image, with an aspect up to a third off the original's."""

    def crop(image, random):
        stretch = np.exp(random.uniform(-1, 1) * min(0.14, -np.log(share) / 2))
        width, height = image.width * share**0.5 * stretch, image.height * share**0.5 / stretch
        left, top = random.random() * (image.width - width), random.random() * (image.height - height)
        return image.crop((left, top, left + width, top + height))

    return crop


def stretch(image, random):
    return scaled(image, *random.permutation([1, random.uniform(0.65, 0.85)]))


def blur(image, random):
    return image.filter(ImageFilter.GaussianBlur(max(image.size) / 500 * random.uniform(1.5, 3)))


def noise(image, random):
    noisy = np.asarray(image) + random.normal(0, random.uniform(8, 20), (image.height, image.width, 3))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def combined(image, random):
    """A crop, a change of tone, and two more edits."""
    image = crop_keeping(random.uniform(0.6, 0.9))(image, random)
    for choices in (
        [gray, brightness, contrast],
        [mirror, tilt, stretch, blur],
        [caption, watermark, border],
    ):
        image = random.choice(choices)(image, random)
    return scaled(image, random.uniform(0.6, 1))


EDITS = {
    "shrunk to 40%, JPEG quality 30": shrink,
    "gray": gray,
    "brightness": brightness,
    "contrast": contrast,
    "caption bar": caption,
    "watermark": watermark,
    "border": border,
    "mirrored": mirror,
    "turned by 90, 180 or 270°": turn,
    "tilted up to 10°": tilt,
    "crop keeping 80%": crop_keeping(0.8),
    "crop keeping 50%": crop_keeping(0.5),
    "crop keeping 25%": crop_keeping(0.25),
    "hue": hue,
    "stretched": stretch,
    "blurred": blur,
    "noise": noise,
    "sticker": sticker,
    "screenshot": screenshot,
    "four edits combined": combined,
}


def on_white(image, random):
    """Not a copy but a stand-in for a catalog shot: a round cutout on a white square."""
    side = round(400 * random.uniform(0.45, 0.75))
    mask = Image.new("L", (side, side))
    ImageDraw.Draw(mask).ellipse((0, 0, side, side), fill=255)
    page = Image.new("RGB", (400, 400), "white")
    page.paste(ImageOps.fit(image, mask.size), ((400 - side) // 2,) * 2, mask)
    return page


def text_page(random):
    page = Image.new("RGB", (420, 560), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(13)
    for top in range(40, 520, 20):
        draw.text((36, top), words(random, 9), "black", font)
    return page


def logo(random):
    """Two letters in a plain shape of one color."""
    page = Image.new("RGB", (400, 400), "white")
    draw, ink = ImageDraw.Draw(page), tuple(random.integers(0, 200, 3).tolist())
    draw.regular_polygon((200, 200, random.uniform(120, 180)), int(random.choice([3, 4, 6, 64])), fill=ink)
    letters = "".join(random.choice(list(string.ascii_uppercase), 2))
    draw.text((200, 200), letters, "white", ImageFont.load_default(90), "mm")
    return page
