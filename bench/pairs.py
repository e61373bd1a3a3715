"""Pairs of pictures with a known verdict. Each kind takes a photo, another photo and a generator."""

import io

import cv2
import numpy as np
from bench import drawings, edits
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

_VISIBLE_LEVELS, _VISIBLE_PIXELS = 16, 20


def font(size):
    return ImageFont.load_default(max(6, size))


def somewhere(image, random, least, most):
    """A square whose side is between two shares of the shorter side."""
    side = round(min(image.size) * random.uniform(least, most))
    left, top = (int(random.uniform(0.05, 0.95) * (length - side)) for length in image.size)
    return left, top, left + side, top + side


def patched(image, box, patch):
    image = image.copy()
    image.paste(patch, box[:2])
    return image


def written(image, text, place, size, opacity=1.0, ink="white", anchor="mm"):
    layer = Image.new("L", image.size)
    ImageDraw.Draw(layer).text(place, text, round(255 * opacity), font(size), anchor)
    return Image.composite(Image.new("RGB", image.size, ink), image, layer)


def turn_hue(image, degrees):
    hues, *rest = image.convert("HSV").split()
    shift = round(degrees * 256 / 360)
    return Image.merge("HSV", [hues.point(lambda value: (value + shift) % 256), *rest]).convert("RGB")


def meme(image, top, bottom):
    image = image.copy()
    style = {"font": font(image.width / 14), "anchor": "mm", "stroke_width": 2, "stroke_fill": "black"}
    for text, row in ((top, 0.1), (bottom, 0.9)):
        ImageDraw.Draw(image).text((image.width / 2, image.height * row), text.upper(), "white", **style)
    return image


def memes(photo, other, random):
    return [meme(photo, edits.words(random, 3), edits.words(random, 2)) for _ in range(2)]


def memes_one_letter_apart(photo, other, random):
    top, bottom = edits.words(random, 3), edits.words(random, 2)
    return [meme(photo, top, bottom + letter) for letter in random.choice(list("aehkorst"), 2, replace=False)]


def time_stamps(ink, outline):
    """Two stamps of a camera, one or two digits apart."""

    def pair(photo, other, random):
        stamped = [photo.copy(), photo.copy()]
        style = {
            "font": font(max(photo.size) / 22),
            "anchor": "rs",
            "stroke_width": outline,
            "stroke_fill": "black",
        }
        for image, minute in zip(stamped, random.choice(np.arange(10, 60), 2, replace=False), strict=True):
            ImageDraw.Draw(image).text(
                (photo.width * 0.97, photo.height * 0.96), f"14 Jul 16:{minute}", ink, **style
            )
        return stamped

    return pair


def faint_watermark(image, random):
    place = image.width * random.uniform(0.4, 0.6), image.height * random.uniform(0.2, 0.8)
    size = image.width / random.uniform(7, 14)
    return written(image, edits.words(random, 2), place, size, random.uniform(0.15, 0.3))


def faint_tiles(image, random):
    text, opacity = "   ".join([edits.words(random, 1)] * 12), random.uniform(0.15, 0.3)
    for row in np.arange(0.05, 1, 0.1):
        image = written(image, text, (image.width / 2, image.height * row), image.width / 20, opacity)
    return image


def tiny_watermark(image, random):
    place, size = (image.width * 0.98, image.height * 0.97), image.width / random.uniform(28, 42)
    ink = str(random.choice(["white", "white", "black"]))
    return written(image, "© " + edits.words(random, 2), place, size, random.uniform(0.6, 1), ink, "rs")


def tiny_sticker(image, random):
    image = image.copy()
    color = tuple(random.integers(0, 256, 3).tolist())
    ImageDraw.Draw(image).ellipse(somewhere(image, random, 0.04, 0.08), color)
    return image


def recolored_patch(image, random):
    box = somewhere(image, random, 0.1, 0.25)
    return patched(image, box, turn_hue(image.crop(box), random.uniform(60, 300)))


def slight_hue(image, random):
    return turn_hue(image, random.uniform(12, 30) * random.choice([-1, 1]))


def tinted(image, random):
    return ImageOps.colorize(image.convert("L"), "black", "white", drawings.color(random))


def hidden_face(image, random):
    box = somewhere(image, random, 0.12, 0.25)
    return patched(image, box, image.crop(box).filter(ImageFilter.GaussianBlur(image.width / 60)))


def retouched(image, random):
    box = somewhere(image, random, 0.08, 0.15)
    mask = np.zeros(image.size[::-1], np.uint8)
    mask[box[1] : box[3], box[0] : box[2]] = 1
    return Image.fromarray(cv2.inpaint(np.asarray(image), mask, 3, cv2.INPAINT_TELEA))


def slight_movement(image, random):
    """One part shifts by about a hundredth of the width, with no visible joint."""
    left, top, right, bottom = somewhere(image, random, 0.2, 0.4)
    y, x = np.indices(image.size[::-1], np.float32)
    bump = np.exp(-((np.hypot(x - (left + right) / 2, y - (top + bottom) / 2) * 2 / (right - left)) ** 4))
    shift = image.width * random.uniform(0.007, 0.02) * np.exp(1j * random.uniform(0, 2 * np.pi))
    maps = [(x + bump * shift.real).astype(np.float32), (y + bump * shift.imag).astype(np.float32)]
    return Image.fromarray(cv2.remap(np.asarray(image), *maps, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT))


def moving_subject(photo, other, random):
    box = somewhere(photo, random, 0.12, 0.3)
    subject, step = ImageOps.fit(other, (box[2] - box[0],) * 2), photo.width * random.uniform(0.006, 0.05)
    return patched(photo, box, subject), patched(photo, (box[0] + round(step), box[1]), subject)


def panned(photo, other, random):
    across, down = (round(side * random.uniform(0.03, 0.15)) for side in photo.size)
    return photo.crop((0, 0, photo.width - across, photo.height - down)), photo.crop(
        (across, down, *photo.size)
    )


def collage(photo, other, random):
    gap = int(random.choice([0, 0, 6, 16]))
    page = Image.new("RGB", (2 * photo.width + gap, photo.height), "white")
    places = random.permutation([0, photo.width + gap]).tolist()
    page.paste(photo, (places[0], 0))
    page.paste(ImageOps.fit(other, photo.size), (places[1], 0))
    return photo, page


def pasted_in(photo, other, random):
    page = ImageOps.fit(other, (round(photo.width * 1.5), round(photo.height * 1.5)))
    place = [round(side * random.uniform(0, 0.5)) for side in photo.size]
    return photo, patched(page, place, photo)


def added_bar(image, random):
    bar = round(image.height * random.uniform(0.06, 0.25))
    paper, ink = (str(name) for name in random.permutation(["black", "white"]))
    page = ImageOps.expand(image, (0, 0, 0, bar), paper)
    return written(page, edits.words(random, 3), (page.width / 2, image.height + bar / 2), bar / 2, 1, ink)


def frame_with_credit(image, random):
    width = round(image.width * 0.08)
    page = ImageOps.expand(image, width, "white")
    place = page.width - width, page.height - width / 2
    return written(page, edits.words(random, 2), place, width / 3, 1, "gray", "rm")


def marked_after_edits(photo, other, random):
    copy = edits.crop_keeping(random.uniform(0.7, 0.95))(photo, random)
    copy = random.choice([edits.gray, edits.brightness, edits.contrast, edits.mirror])(copy, random)
    return photo, visibly(random.choice([edits.watermark, tiny_watermark, edits.sticker]))(
        copy, other, random
    )[1]


def visibly(edit):
    """The photo and its edit. A mark that happens to be invisible, as white on white is, makes no case."""

    def pair(photo, other, random):
        edited = edit(photo, random)
        change = cv2.absdiff(np.asarray(photo), np.asarray(edited)).max(axis=2)
        return photo, (edited if (change >= _VISIBLE_LEVELS).sum() >= _VISIBLE_PIXELS else None)

    return pair


def beside(edit):
    return lambda photo, other, random: (photo, edit(photo, random))


def drawn(make):
    return lambda photo, other, random: make(random)


VARIANTS = {
    "two captions on one template": memes,
    "captions one letter apart": memes_one_letter_apart,
    "time stamps": time_stamps("white", 1),
    "caption bar over the picture": visibly(edits.caption),
    "watermark": visibly(edits.watermark),
    "faint watermark": visibly(faint_watermark),
    "faint watermark all over": visibly(faint_tiles),
    "tiny watermark": visibly(tiny_watermark),
    "sticker": visibly(edits.sticker),
    "tiny sticker": visibly(tiny_sticker),
    "marked after other edits": marked_after_edits,
    "another hue": visibly(edits.hue),
    "slightly another hue": visibly(slight_hue),
    "recolored patch": visibly(recolored_patch),
    "two tints": lambda photo, other, random: visibly(tinted)(tinted(photo, random), other, random),
    "gray and tinted": lambda photo, other, random: visibly(tinted)(edits.gray(photo, random), other, random),
    "blurred patch": visibly(hidden_face),
    "retouched": visibly(retouched),
    "moving subject": moving_subject,
    "slight movement": visibly(slight_movement),
    "panned": panned,
    "collage": collage,
    "pasted into another": pasted_in,
    "screenshot": beside(edits.screenshot),
    "caption bar added": beside(added_bar),
    "frame with a credit": beside(frame_with_credit),
    "labels": drawn(drawings.labels),
    "labels one digit apart": drawn(drawings.labels_one_digit_apart),
    "small print on a product": drawn(drawings.small_print),
    "product colors": drawn(drawings.product_colors),
    "product shades": drawn(drawings.product_shades),
    "product and a pair of products": drawn(drawings.product_and_pair),
    "invoices one digit apart": drawn(drawings.invoices),
    "charts": drawn(drawings.charts),
    "settings windows": drawn(drawings.windows),
}
# Thumbnails keep little color, so thin orange digits vanish on a ground that is about as light.
AT_THE_LIMIT = {"time stamps in orange": time_stamps("orange", 0)}


def resized(image, random):
    return edits.scaled(image, random.uniform(0.35, 0.9))


def recompressed(image, random):
    return Image.open(io.BytesIO(edits.saved(image, random.integers(30, 60))))


def gamma(image, random):
    power = random.choice([0.7, 0.8, 1.25, 1.4])
    return image.point(lambda value: round(255 * (value / 255) ** power))


def saturation(image, random):
    return ImageEnhance.Color(image).enhance(random.choice([0.5, 0.7, 1.3]))


def sharpened(image, random):
    return image.filter(ImageFilter.UnsharpMask(random.uniform(0.6, 1.5), int(random.integers(40, 120)), 0))


def enlarged(image, random):
    return edits.scaled(image, random.uniform(1.5, 3))


def chained(*steps):
    def edit(image, random):
        for step in steps:
            image = step(image, random)
        return image

    return edit


def three_edits(image, random):
    choices = [edits.crop_keeping(0.75), edits.brightness, edits.gray, edits.mirror, resized, edits.border]
    return chained(*(choices[n] for n in sorted(random.choice(len(choices), 3, replace=False))))(
        image, random
    )


def drawn_copy(make):
    def pair(photo, other, random):
        original = make(random)[0]
        return original, resized(original, random)

    return pair


COPIES = {
    "resized": beside(resized),
    "recompressed": beside(recompressed),
    "shrunk to 40%, JPEG quality 30": beside(edits.shrink),
    "mirrored": beside(edits.mirror),
    "turned": beside(edits.turn),
    "tilted": beside(edits.tilt),
    "stretched": beside(edits.stretch),
    "gray": beside(edits.gray),
    "brightness": beside(edits.brightness),
    "contrast": beside(edits.contrast),
    "gamma, smaller": beside(chained(gamma, resized)),
    "saturation, smaller": beside(chained(saturation, resized)),
    "smaller, sharpened": beside(chained(resized, sharpened)),
    "blurred": beside(edits.blur),
    "blurry enlargement": beside(chained(edits.blur, enlarged)),
    "plain enlargement": beside(enlarged),
    "border": beside(edits.border),
    "crop keeping 80%": beside(edits.crop_keeping(0.8)),
    "crop keeping 50%": beside(edits.crop_keeping(0.5)),
    "crop at the original's size": beside(
        lambda image, random: ImageOps.fit(edits.crop_keeping(0.7)(image, random), image.size)
    ),
    "three edits": beside(three_edits),
    "label, resized": drawn_copy(drawings.labels),
    "product, resized": drawn_copy(drawings.product_colors),
    "logo, resized": drawn_copy(lambda random: [edits.logo(random)]),
}


def encoded(image, random, qualities):
    """Mostly JPEG, as on the web."""
    buffer = io.BytesIO()
    image.save(buffer, "WEBP" if random.random() < 0.15 else "JPEG", quality=int(random.integers(*qualities)))
    return buffer.getvalue()


def variant_files(kind, photo, other, random):
    """Two files that must both be kept, or None. Half of the time, the second has also been resized."""
    first, second = (VARIANTS | AT_THE_LIMIT)[kind](photo, other, random)
    if second is None:
        return None
    if random.random() < 0.5:
        second = edits.scaled(second, random.uniform(0.6, 1.3))
    return encoded(first, random, (75, 95)), encoded(second, random, (70, 95))


def copy_files(kind, photo, other, random):
    """An original and its copy, which has been saved at a lower quality."""
    original, copy = COPIES[kind](photo, other, random)
    return edits.saved(original, 92), encoded(copy, random, (65, 90))
