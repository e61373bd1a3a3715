"""Generated files of the kinds that are easy to misread."""

import struct
import zlib

import numpy as np
from PIL import Image, ImageDraw
from tests.support.scenes import encoded, scene


def logo(seed, color="white", size=(256, 256)):
    """A few shapes in one color, on transparency."""
    random = np.random.default_rng(seed)
    mask = Image.new("L", (2 * size[0], 2 * size[1]))
    for _ in range(7):
        points = (random.uniform(0.2, 0.8, 2) + random.uniform(-0.19, 0.19, (4, 2))) * mask.size
        ImageDraw.Draw(mask).polygon(points.ravel().tolist(), fill=255)
    image = Image.new("RGBA", size, color)
    image.putalpha(mask.reduce(2))
    return image


def cutout(seed):
    image = scene(seed)
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).ellipse((90, 30, 400, 330), fill=255)
    image.putalpha(mask)
    return image


def flattened(image, color):
    return Image.alpha_composite(Image.new("RGBA", image.size, color), image).convert("RGB")


def animation(frames, format_name="GIF", **options):
    return encoded(frames[0], format_name, save_all=True, append_images=frames[1:], **options)


def png_chunk(kind, data, damaged=False):
    return len(data).to_bytes(4) + kind + data + (zlib.crc32(kind + data) + damaged).to_bytes(4)


def camera_raw(image, preview=None, *, maker=None, orientation=1, claimed_size=None):
    """A TIFF with a preview as its first page and Bayer data below it. Without a maker it is a DNG."""
    preview = preview or image.resize((160, 120))
    light = (np.asarray(image) / 255) ** 2.2 * 4095
    rows, columns = np.indices(light.shape[:2])
    sensor = light[rows, columns, rows % 2 + columns % 2].astype("<u2").tobytes()
    small = preview.tobytes()

    def pixels(size, start, length):
        return {256: [size[0]], 257: [size[1]], 259: [1], 273: [start], 278: [size[1]], 279: [length]}

    first = pixels(preview.size, 2048, len(small)) | {254: [1], 258: [8] * 3, 262: [2], 277: [3], 330: [1024]}
    first |= {274: [orientation], 271: (maker or "Test").encode() + b"\0", 272: b"Camera\0"}
    if not maker:
        first[50706] = bytes([1, 4, 0, 0])
    below = pixels(claimed_size or image.size, 2048 + len(small), len(sensor))
    below |= {254: [0], 258: [16], 262: [32803], 277: [1], 33421: [2, 2], 33422: bytes([0, 1, 1, 2])}
    below[50717] = [4095]
    head = (b"II*\0\x08\0\0\0" + _directory(first, 8)).ljust(1024, b"\0") + _directory(below, 1024)
    return head.ljust(2048, b"\0") + small + sensor


def _directory(tags, offset):
    entries, overflow = b"", b""
    for tag, values in sorted(tags.items()):
        if isinstance(values, bytes):
            kind, data = 2 if tag in (271, 272) else 1, values
        elif tag in (254, 256, 257, 273, 278, 279, 330):
            kind, data = 4, struct.pack(f"<{len(values)}I", *values)
        else:
            kind, data = 3, struct.pack(f"<{len(values)}H", *values)
        if len(data) > 4:
            data, overflow = struct.pack("<I", offset + 6 + 12 * len(tags) + len(overflow)), overflow + data
        entries += struct.pack("<HHI4s", tag, kind, len(values), data)
    return struct.pack("<H", len(tags)) + entries + bytes(4) + overflow
