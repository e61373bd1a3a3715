"""Generated pictures with enough unrepeated detail to stand in for photographs."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def smooth_scene(seed, size=(480, 360)):
    """Soft blotches of color, with no corner anywhere."""
    colors = np.random.default_rng(seed).integers(30, 226, (5, 6, 3), np.uint8)
    return Image.fromarray(colors).resize(size, Image.Resampling.BICUBIC)


def scene(seed, size=(480, 360)):
    """Shapes of many sizes over soft blotches. Each seed gives another picture."""
    random = np.random.default_rng(seed)
    image = smooth_scene(seed, size)
    draw = ImageDraw.Draw(image)
    for radius in np.geomspace(0.15, 0.02, 160) * max(size):
        points = random.random(2) * size + random.uniform(-radius, radius, (4, 2))
        draw.polygon(points.ravel().tolist(), fill=tuple(random.integers(10, 246, 3).tolist()))
    return image.filter(ImageFilter.GaussianBlur(0.7))


def encoded(image, format_name="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format_name, **options)
    return buffer.getvalue()
