"""Ways to spoil a photo, by the flag that the result deserves, and pictures that only look like junk."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter


def _scale(photo):
    """Lengths below are for a photo 500 pixels wide."""
    return max(photo.size) / 500


def _with_noise(photo, level, random):
    pixels = np.asarray(photo) + level * random.standard_normal((photo.height, photo.width, 3), np.float32)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _filtered(photo, weights):
    return Image.fromarray(cv2.filter2D(np.asarray(photo), -1, weights / weights.sum()))


def gaussian(photo, random):
    return photo.filter(ImageFilter.GaussianBlur(random.uniform(2.5, 10) * _scale(photo)))


def out_of_focus(photo, random):
    radius = round(random.uniform(5, 14) * _scale(photo))
    disk = cv2.circle(np.zeros((2 * radius + 1,) * 2, np.float32), (radius, radius), radius, 1, -1)
    return _with_noise(_filtered(photo, disk), random.uniform(0, 3), random)


def shaken(photo, random):
    half, angle = round(random.uniform(10, 20) * _scale(photo)), random.uniform(0, np.pi)
    x, y = round(half * np.cos(angle)), round(half * np.sin(angle))
    line = cv2.line(np.zeros((2 * half + 1,) * 2, np.float32), (half - x, half - y), (half + x, half + y), 1)
    return _filtered(photo, line)


def enlarged(photo, random):
    small = photo.reduce(max(2, round(random.uniform(8, 14) * _scale(photo))))
    return small.resize(photo.size, Image.Resampling.BICUBIC)


def underexposed(photo, random):
    dark = ImageEnhance.Brightness(photo).enhance(random.uniform(0.05, 0.28))
    return _with_noise(dark, random.uniform(0, 3), random)


def faded(photo, random):
    return Image.blend(photo, Image.new("RGB", photo.size, "white"), random.uniform(0.65, 0.9))


def flat(photo, random):
    return ImageEnhance.Contrast(photo).enhance(random.uniform(0.08, 0.22))


def overexposed(photo, random):
    """So much that two thirds to nine tenths of it are burnt out."""
    level = np.quantile(np.asarray(photo.convert("L")), random.uniform(0.1, 0.33))
    return ImageEnhance.Brightness(photo).enhance(255 / max(level, 20))


def one_color(photo, random):
    color = [(0, 0, 0), (255, 255, 255), tuple(random.integers(256, size=3).tolist())][random.integers(3)]
    return _with_noise(Image.new("RGB", photo.size, color), random.choice([0, 2, 6]), random)


def icon(photo, random):
    small = photo.copy()
    small.thumbnail((int(random.integers(12, 81)),) * 2)
    return small


def strip(photo, random):
    height = round(photo.width / random.uniform(4.5, 14))
    top = (photo.height - height) // 2
    cut = photo.crop((0, top, photo.width, top + height))
    return cut.transpose(Image.Transpose.ROTATE_90) if random.random() < 0.5 else cut


JUNK = {
    "blurry": [gaussian, out_of_focus, shaken, enlarged],
    "dark": [underexposed],
    "washed_out": [faded, flat, overexposed],
    "blank": [one_color],
    "tiny": [icon],
    "odd_shape": [strip],
}


def _oval(size, share, softness=0):
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).ellipse([side * (1 + way * share) / 2 for way in (-1, 1) for side in size], 255)
    return mask.filter(ImageFilter.GaussianBlur(softness))


def on_white(photo, random):
    size = [round(side * random.uniform(0.2, 0.8)) for side in photo.size]
    ground = Image.new("RGB", photo.size, "white")
    ground.paste(
        photo.resize(size), [(a - b) // 2 for a, b in zip(photo.size, size, strict=True)], _oval(size, 1)
    )
    return ground


def at_night(photo, random):
    night = ImageEnhance.Brightness(photo).enhance(random.uniform(0.08, 0.25))
    draw = ImageDraw.Draw(night)
    for _ in range(random.integers(3, 30)):
        draw.circle(random.uniform((0, 0), photo.size).tolist(), random.uniform(1, 5), (255, 220, 150))
    return night


def sharp_subject(photo, random):
    return Image.composite(photo, gaussian(photo, random), _oval(photo.size, random.uniform(0.35, 0.6), 5))


NOT_JUNK = [on_white, at_night, sharp_subject]
