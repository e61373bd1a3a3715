"""Distinct images for load: random crops of real photos, kept in the system's temporary folder."""

import tempfile
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from random import Random

from PIL import Image

MIXED_SIDES = 200, 300, 400, 400, 500, 500, 640, 640, 800, 1024, 1200, 1600, 2048

# The file's ending, its longer side, and how it is saved.
KINDS = {
    "jpeg": ("jpg", 500, {"quality": 90}),
    "12mp": ("jpg", 4000, {"quality": 90}),
    "png": ("png", 500, {"compress_level": 3}),
    "webp": ("webp", 500, {"quality": 80, "method": 0}),
    "mixed": ("jpg", None, {"quality": 85}),
}


def crops(photos, kind, count):
    """Return a folder and the names of `count` images in it, made from the JPEGs below `photos`."""
    folder = Path(tempfile.gettempdir(), "vitrail-bench", kind)
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"{number}.{KINDS[kind][0]}" for number in range(count)]
    missing = [folder / name for name in names if not (folder / name).exists()]
    with Pool() as pool:
        pool.map(partial(_make, sorted(Path(photos).rglob("*.jpg")), kind), missing)
    return folder, names


def repeated(folder, names, count):
    """`count` distinct files: these, each many times with another comment. Returns their names."""
    more = [f"again-{number}.jpg" for number in range(count)]
    for number, name in enumerate(more):
        if not (folder / name).exists():
            content = (folder / names[number % len(names)]).read_bytes()
            (folder / name).write_bytes(content[:2] + b"\xff\xfe\0\x0a" + number.to_bytes(8) + content[2:])
    return more


def _make(photos, kind, path):
    random = Random(path.name)
    _, side, options = KINDS[kind]
    photo = Image.open(random.choice(photos)).convert("RGB")
    width, height = (length * random.uniform(0.7, 1) for length in photo.size)
    left, top = random.uniform(0, photo.width - width), random.uniform(0, photo.height - height)
    scale = (side or random.choice(MIXED_SIDES)) / max(width, height)
    size = (round(width * scale), round(height * scale))
    draft = path.with_stem(f"draft-{path.stem}")
    photo.resize(size, Image.Resampling.BICUBIC, (left, top, left + width, top + height)).save(
        draft, **options
    )
    draft.rename(path)
