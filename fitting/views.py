"""Altered views of one photo. They teach the key what to ignore, and make classes where no labels exist."""

import cv2
import numpy as np

from vitrail.vision.decode import resize
from vitrail.vision.tree.options import WORKING_PIXELS

_PATCH = 72
_CANVAS = 240
_SURFACE = 176


def gray(rgb):
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def edited(rgb, random):
    """The picture as it might turn up elsewhere: cropped, mirrored, tilted, relit, shrunk, saved again."""
    view = _relit(
        _cropped(_turned(rgb, random, degrees=5), random, share=random.uniform(0.6, 1)), random, 0.15
    )
    view = resize(view, int(WORKING_PIXELS * random.choice([0.15, 0.4, 1, 1, 1, 1])))
    _, saved = cv2.imencode(".jpg", view[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 95))])
    return cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)


def part(rgb, random):
    """Another look at the same scene: a part of it, from nearer or farther."""
    view = _cropped(_turned(rgb, random, degrees=8), random, share=random.uniform(0.25, 0.5))
    pixels = view.shape[0] * view.shape[1] * random.uniform(0.7, 2)
    return _relit(resize(view, int(np.clip(pixels, 0.35 * WORKING_PIXELS, WORKING_PIXELS))), random, 0.2)


def distant(rgb, random):
    """The scene from farther away, busier and sharper: a crop shrunk, and mirrored to fill the frame."""
    view = _cropped(_turned(rgb, random, degrees=4), random, share=random.uniform(0.5, 1))
    share = random.uniform(0.35, 0.8)
    view = resize(view, int(WORKING_PIXELS * share))
    margins = [round(side * (share**-0.5 - 1)) for side in view.shape[:2]]
    before = [random.integers(margin + 1) for margin in margins]
    view = np.pad(view, [*zip(before, np.subtract(margins, before), strict=True), (0, 0)], mode="symmetric")
    sharpening = random.uniform(0, 0.6)
    view = cv2.addWeighted(view, 1 + sharpening, cv2.GaussianBlur(view, (3, 3), 0), -sharpening, 0)
    return _relit(view, random, 0.2)


def surfaces(rgb, random, count):
    """Samples of one material, made from an evenly textured spot, at several distances, angles and lights."""
    patch = max((_patch(rgb, random) for _ in range(8)), key=_evenness)
    canvas = _quilted(resize(patch, int(_PATCH**2 * random.uniform(0.25, 1))), random)
    mean = canvas.mean(axis=(0, 1))
    canvas = mean + (canvas - mean) * 2 ** random.uniform(-1.5, 0.3)
    colorless = random.random() < 0.5
    for _ in range(count):
        angle = random.normal(0, 8) + (random.uniform(0, 360) if random.random() < 0.25 else 0)
        move = cv2.getRotationMatrix2D((_CANVAS / 2, _CANVAS / 2), angle, 2 ** random.uniform(-0.4, 1.3))
        move[:, 2] += random.uniform(-40, 40, 2) - (_CANVAS - _SURFACE) / 2
        sample = cv2.warpAffine(
            canvas, move, (_SURFACE, _SURFACE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        sample = _side_lit(cv2.GaussianBlur(sample, (5, 5), random.uniform(0.1, 0.9)), random)
        sample += random.standard_normal((_SURFACE, _SURFACE, 1), np.float32) * random.uniform(0, 2)
        sample = _relit(sample.clip(0, 255).astype(np.uint8), random, 0.15)
        yield gray(sample) if colorless else sample


def _quilted(patch, random):
    """Cover a canvas with random pieces of the patch that fade into each other, keeping their contrast."""
    side = min(patch.shape[:2]) // 4 * 2
    fade = np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side)
    fade, mean = np.outer(fade, fade)[..., None], patch.mean(axis=(0, 1), dtype=np.float32)
    detail, canvas = patch - mean, np.zeros((_CANVAS + 2 * side, _CANVAS + 2 * side, 3), np.float32)
    corners = np.mgrid[0 : _CANVAS + side : side // 2, 0 : _CANVAS + side : side // 2].reshape(2, -1).T
    sources = random.integers(np.array(patch.shape[:2]) - side + 1, size=corners.shape)
    for (top, left), (y, x) in zip(corners.tolist(), sources.tolist(), strict=True):
        canvas[top : top + side, left : left + side] += detail[y : y + side, x : x + side] * fade
    return canvas[side:-side, side:-side] + mean


def _side_lit(sample, random):
    """Shade the sample as if brightness were height and the light came from one side, unevenly."""
    across, down = random.normal(0, 0.25, 2)
    relief = np.array([[0, -down, 0], [-across, 1, across], [0, down, 0]], np.float32)
    ramp = np.linspace(-1, 1, _SURFACE, dtype=np.float32)
    falloff = 1 + np.add.outer(ramp * random.normal(0, 0.06), ramp * random.normal(0, 0.06))
    return cv2.filter2D(sample, -1, relief) * falloff[..., None]


def _patch(rgb, random):
    top, left = (random.integers(max(side - _PATCH, 0) + 1) for side in rgb.shape[:2])
    return rgb[top : top + _PATCH, left : left + _PATCH]


def _evenness(patch):
    """High when every ninth of the patch has detail, and all ninths are about as bright."""
    shades = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.resize(np.abs(cv2.Laplacian(shades, -1)), (3, 3), interpolation=cv2.INTER_AREA)
    return detail.min() / (detail.max() + cv2.resize(shades, (3, 3), interpolation=cv2.INTER_AREA).std() + 1)


def _cropped(rgb, random, share):
    stretch = random.uniform(0.85, 1.18)
    rows = round(rgb.shape[0] * min(share**0.5 * stretch, 1))
    columns = round(rgb.shape[1] * min(share**0.5 / stretch, 1))
    top, left = random.integers(rgb.shape[0] - rows + 1), random.integers(rgb.shape[1] - columns + 1)
    return rgb[top : top + rows, left : left + columns]


def _turned(rgb, random, degrees):
    rgb = np.ascontiguousarray(rgb[:, :: random.choice([-1, 1])])
    if random.random() < 0.5:
        return rgb
    rows, columns = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), random.normal(0, degrees), 1)
    return cv2.warpAffine(rgb, turn, (columns, rows), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _relit(rgb, random, strength):
    gamma, gain = np.exp(random.normal(0, [strength, strength / 2]))
    tint = np.exp(random.normal(0, strength / 8, 3))
    curve = 255 * np.linspace(0, 1, 256)[:, None] ** gamma * gain * tint
    return cv2.LUT(np.ascontiguousarray(rgb), curve.clip(0, 255).round().astype(np.uint8)[None])
