"""Ways in which a picture turns up inside another. Each takes and gives RGB arrays."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

WORDS = "the of and new home shop about news photo today best price free more your with from gallery share"


def saved(rgb, quality=85):
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1].tobytes()


def photographed(rgb, desk, random, share, size=(800, 600)):
    """The picture on `share` of a desk: turned, in perspective, with glare, blur and noise. Also its map."""
    height, width = rgb.shape[:2]
    zoom = np.sqrt(share * size[0] * size[1] / (width * height))
    small = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) if zoom < 0.8 else rgb
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5
    corners = (square + random.normal(0, 0.05, (4, 2))) * (width, height) * zoom
    corners = (
        corners @ _turn(random.uniform(0, 7)) * (1, random.uniform(0.75, 1)) @ _turn(random.uniform(0, 7))
    )
    room = np.maximum(np.array(size) / 2 - np.abs(corners).max(axis=0), 0)
    corners = np.float32(corners + np.array(size) / 2 + random.uniform(-room, room))
    own, shrunk = (np.float32((square + 0.5) * one.shape[1::-1] - 0.5) for one in (rgb, small))
    photo = cv2.resize(desk, size)
    warp = cv2.getPerspectiveTransform(shrunk, corners)
    cv2.warpPerspective(small, warp, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    spot, radius = corners.mean(axis=0) + random.normal(0, 0.3, 2) * width * zoom, 0.15 * width * zoom
    across, down = (np.exp(-(((np.arange(size[n]) - spot[n]) / radius) ** 2) / 2) for n in (0, 1))
    glare = np.float32(np.outer(down, across) * random.uniform(0, 1))[..., None]
    curve = 255 * np.linspace(0, 1, 256) ** random.uniform(0.7, 1.5) * random.uniform(0.5, 0.9)
    lit = cv2.LUT(photo, np.float32(curve + random.uniform(0, 25))) + 255 * glare
    lit = cv2.GaussianBlur(lit, (0, 0), random.uniform(0.4, 1.4))
    lit += 3 * random.standard_normal((size[1], size[0], 1), np.float32)
    return lit.clip(0, 255).astype(np.uint8), cv2.getPerspectiveTransform(own, corners)


def collage(photos, random, size=(1200, 900)):
    """The photos in a grid, each cropped to fill its cell."""
    columns = int(np.ceil(np.sqrt(len(photos))))
    rows, gap = -(-len(photos) // columns), int(random.integers(0, 16))
    cell = size[0] // columns, size[1] // rows
    sheet = Image.new("RGB", size, str(random.choice(["white", "black", "beige"])))
    for place, photo in zip(random.permutation(rows * columns), photos, strict=False):
        fitted = ImageOps.fit(Image.fromarray(photo), (cell[0] - gap, cell[1] - gap))
        sheet.paste(fitted, (place % columns * cell[0] + gap // 2, place // columns * cell[1] + gap // 2))
    return np.asarray(sheet)


def screenshot(rgb, random, share, size=(1280, 800)):
    """A page of text with the picture on `share` of it."""
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, size[0], 70), fill=tuple(random.integers(0, 160, 3).tolist()))
    draw.text((30, 16), words(random, 5).title(), "white", font_size=32)
    top = 90
    while top < size[1]:
        height = int(random.choice([15, 15, 15, 17, 30]))
        draw.text((40, top), words(random, random.integers(100, 450) // height), "#222", font_size=height)
        top += int(height * random.choice([1.5, 1.5, 3]))
    zoom = min(np.sqrt(share * size[0] * size[1] / rgb[..., 0].size), (size[1] - 100) / len(rgb))
    picture = ImageOps.expand(ImageOps.scale(Image.fromarray(rgb), zoom), 12, "white")
    left, top = random.integers((0, 72), np.maximum(np.subtract(size, picture.size), 73)).tolist()
    page.paste(picture, (left, top))
    return np.asarray(page)


def in_series(rgb, series):
    """A cover that shares a banner, a logo and a foot with the others of its series: 30% of its area."""
    random = np.random.default_rng(series)
    cover = ImageOps.fit(Image.fromarray(rgb), (360, 500))
    draw, color = ImageDraw.Draw(cover), tuple(random.integers(0, 140, 3).tolist())
    draw.rectangle((0, 0, 360, 95), fill=color)
    draw.text(
        (180, 48), f"{words(random, 3)}\n{words(random, 3)}".upper(), "white", anchor="mm", font_size=34
    )
    draw.rectangle((0, 465, 360, 500), fill=color)
    draw.text((180, 482), words(random, 6), "yellow", anchor="mm", font_size=20)
    draw.ellipse((270, 375, 355, 460), fill="gold", outline="black", width=4)
    draw.text((312, 417), words(random, 1)[:3].upper(), "black", anchor="mm", font_size=32)
    return np.asarray(cover)


def words(random, count):
    return " ".join(random.choice(WORDS.split(), count))


def _turn(angle):
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
