"""Drawn products, documents and charts. Each function gives two pictures that differ in one respect."""

import numpy as np
from bench import edits
from PIL import Image, ImageDraw, ImageFilter, ImageFont


def color(random):
    return tuple(random.integers(20, 236, 3).tolist())


def _text(draw, place, text, ink, size, anchor="mm"):
    draw.text(place, text, ink, ImageFont.load_default(size), anchor)


def _one_digit_apart(random, length):
    digits = random.integers(0, 10, length)
    changed = digits.copy()
    at = random.integers(length)
    changed[at] = (changed[at] + random.integers(1, 10)) % 10
    return ["".join(map(str, number)) for number in (digits, changed)]


def _cards(random, texts, size):
    side, body, band = int(random.integers(500, 1100)), int(random.integers(15, 70)), color(random)
    name, cards = edits.words(random, 1).title(), []
    for text in texts:
        card = Image.new("RGB", (side, side), "white")
        draw = ImageDraw.Draw(card)
        draw.rounded_rectangle([side * at for at in (0.24, 0.12, 0.76, 0.88)], side / 25, (body,) * 3)
        draw.rectangle([side * at for at in (0.28, 0.22, 0.72, 0.48)], band)
        _text(draw, (side / 2, side * 0.35), name, "white", side * 0.08)
        _text(draw, (side / 2, side * 0.68), text, "white", side * size)
        cards.append(card)
    return cards


def labels(random):
    capacities = random.choice([16, 32, 64, 128, 256, 512], 2, replace=False)
    return _cards(random, [f"{one} GB" for one in capacities], random.uniform(0.06, 0.11))


def labels_one_digit_apart(random):
    return _cards(random, [f"{one} ml" for one in _one_digit_apart(random, 3)], random.uniform(0.035, 0.1))


def small_print(random):
    return _cards(
        random, [f"Model {one}" for one in _one_digit_apart(random, 5)], random.uniform(0.014, 0.035)
    )


def _products(random, colors):
    """A shaded bottle with a soft shadow, on white."""
    side, half = int(random.integers(400, 900)), random.uniform(0.12, 0.25)
    shape = Image.new("L", (side, side))
    draw = ImageDraw.Draw(shape)
    draw.rounded_rectangle([side * at for at in (0.5 - half, 0.3, 0.5 + half, 0.88)], side / 12, 255)
    draw.rectangle([side * at for at in (0.44, random.uniform(0.08, 0.2), 0.56, 0.32)], 255)
    draw.ellipse([side * at for at in (0.45 + half, 0.42, 0.62 + half, 0.7)], outline=255, width=side // 35)
    light = 0.7 + 0.3 * np.cos((np.arange(side) / side - 0.45) * 1.4 / half)
    shadow = shape.transform(shape.size, Image.Transform.AFFINE, (1, 0, -side / 60, 0, 1, -side / 60))
    ground = (
        shadow.filter(ImageFilter.BoxBlur(side / 60)).point(lambda value: 255 - value // 6).convert("RGB")
    )
    paints = (np.tile(light[:, None] * one, (side, 1, 1)).astype(np.uint8) for one in colors)
    return [Image.composite(Image.fromarray(paint), ground, shape) for paint in paints]


def product_colors(random):
    first = np.array(color(random))
    change = random.permutation([1, -1, 0]) * random.uniform(25, 120)
    return _products(
        random,
        [first, np.where(abs(first + change - 128) < 128, first + change, first - change).clip(0, 255)],
    )


def product_shades(random):
    """Black and gray, navy and blue, or a color and a gray that is darker."""
    light = np.array(color(random) if random.random() < 0.6 else [random.integers(120, 220)] * 3)
    dark = light if random.random() < 0.7 else np.full(3, light.min())
    return _products(random, [light, dark * random.uniform(0.35, 0.75)])


def product_and_pair(random):
    (one,), (other,) = _products(random, [color(random)]), _products(random, [color(random)])
    page = Image.new("RGB", (2 * one.width, one.height))
    page.paste(one)
    page.paste(other.resize(one.size), (one.width, 0))
    return one, page


def invoices(random):
    width, size = int(random.choice([620, 850, 1240, 1700])), random.uniform(0.013, 0.024)
    lines = [(edits.words(random, 3), f"{random.uniform(5, 900):.2f}") for _ in range(random.integers(2, 14))]
    paper, band, pages = (int(random.integers(235, 256)),) * 3, color(random), []
    for total in _one_digit_apart(random, 4):
        page = Image.new("RGB", (width, round(width * 1.41)), paper)
        draw = ImageDraw.Draw(page)
        draw.rectangle((0, 0, width, width * 0.14), band)
        _text(draw, (width * 0.08, width * 0.07), "INVOICE", "white", width * 0.06, "lm")
        for row, (name, amount) in enumerate([*lines, ("Total", total)]):
            down = width * (0.3 + 3 * size * row)
            _text(draw, (width * 0.08, down), name, "black", width * size, "lm")
            _text(draw, (width * 0.92, down), amount, "black", width * size, "rm")
            draw.line(
                (width * 0.08, down + 1.5 * size * width, width * 0.92, down + 1.5 * size * width), "silver"
            )
        pages.append(page)
    return pages


def charts(random):
    heights, ink, pictures = random.uniform(80, 380, 8), color(random), []
    for _ in range(2):
        chart = Image.new("RGB", (800, 500), "white")
        draw = ImageDraw.Draw(chart)
        draw.line((50, 30, 50, 460, 770, 460), "black", 3)
        for bar, height in enumerate(heights):
            draw.rectangle((80 + 86 * bar, 458 - height, 136 + 86 * bar, 458), ink)
        pictures.append(chart)
        heights[random.integers(8)] += random.uniform(6, 30)
    return pictures


def windows(random):
    """Two screenshots of a list of settings, with one more box ticked in the second."""
    names, ticked, pictures = [edits.words(random, 3) for _ in range(9)], random.random(9) < 0.5, []
    band = color(random)
    for _ in range(2):
        window = Image.new("RGB", (1280, 720), (246, 246, 248))
        draw = ImageDraw.Draw(window)
        draw.rectangle((0, 0, 260, 720), band)
        for row, name in enumerate(names):
            down = 90 + 64 * row
            draw.rectangle((320, down - 9, 338, down + 9), "white", "gray", 2)
            _text(draw, (329, down), "x" if ticked[row] else "", "black", 18)
            _text(draw, (360, down), name, "black", 18, "lm")
        pictures.append(window)
        ticked[random.integers(9)] ^= True
    return pictures
