"""Any number of distinct thumbnails with their local features, kept in the system's temporary folder.

Each is a random view of a real photo: cropped, stretched, sheared, and half the time mirrored or negated.
Its features are computed from it in the ordinary way.
"""

import pickle
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from bench.made_up_index import photos_in

from vitrail.vision.decode import decode, encode_thumbnail
from vitrail.vision.objects import thumbnail_features
from vitrail.vision.objects.features import FEATURE_VERSION

BATCH = 2_500
FOLDER = Path(tempfile.gettempdir(), "vitrail-bench", f"distractors-{FEATURE_VERSION}")


@cache
def split(data):
    """The photos to store, and every eighth, which is kept out to ask with."""
    photos = photos_in(data / "caltech101", data / "corel1k", data / "kth-tips")
    return [path for at, path in enumerate(photos) if at % 8], photos[::8]


def make_batch(data, number):
    """Returns the batch's file."""
    if not (path := FOLDER / f"{number}.pickle").exists():
        random, photos = _start(data, number)
        views = [encode_thumbnail(_view(_decoded(photo), random)) for photo in photos]
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(pickle.dumps([(one, thumbnail_features(one)) for one in views]))
        draft.rename(path)
    return path


def load(data, number):
    """Each distractor of a batch: the photo that it shows, its thumbnail and its features."""
    made = pickle.loads(make_batch(data, number).read_bytes())
    return [(photo, *one) for photo, one in zip(_start(data, number)[1], made, strict=True)]


def _start(data, number):
    random, photos = np.random.default_rng(number), split(data)[0]
    return random, [photos[at] for at in random.choice(len(photos), BATCH)]


@cache
def _decoded(path):
    return decode(path, pixels=70_000).rgb


def _view(rgb, random):
    size = (250, 180) if random.random() < 0.6 else (180, 250)
    zoom = random.uniform(0.6, 1, 2) * rgb.shape[1::-1] / size * (random.choice([-1, 1]), 1)
    linear = np.array([[1, random.uniform(-0.35, 0.35)], [random.uniform(-0.35, 0.35), 1]]) * zoom[:, None]
    shift = random.uniform(0.4, 0.6, 2) * rgb.shape[1::-1] - linear @ size / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(rgb, np.column_stack([linear, shift]), size, None, flags, cv2.BORDER_REFLECT)
    return 255 - view if random.random() < 0.5 else view
