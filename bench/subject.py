"""The subject key beside the stock `transformers` pipeline: python -m bench.subject DATA [--images N]

`quality` and `speed` need torch and transformers. The stock keys are kept in the temporary folder, as they
take minutes. `search` times words through HTTP among made-up keys, of which a million take about 4 GB.
"""

import argparse
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from bench import subject_search
from bench.subject_stock import Stock

from vitrail.settings import DEFAULT_SUBJECT_MODEL
from vitrail.subject.model import Model
from vitrail.subject.model_files import prepare
from vitrail.vision.decode import decode_thumbnail
from vitrail.vision.describe import describe
from vitrail.vision.subject.likeness import SubjectQuery

PARTS = ("quality", "speed", "search")
EACH = {"caltech101": 5, "corel1k": 10}
TIMED = 24


def read_set(data, name):
    """Paths and class names. Every third class of Caltech-101 served to choose settings, so it is out."""
    folders = sorted((data / name).iterdir())
    if name == "caltech101":
        folders = [folder for number, folder in enumerate(folders) if number % 3 != 2 or number >= 96]
    paths = [path for folder in folders for path in sorted(folder.iterdir())[: EACH[name]]]
    return paths, [folder.name.lower().replace("_", " ") for folder in folders]


def mean_precision(scores, relevant):
    hits = np.take_along_axis(relevant, np.argsort(-scores, axis=1), axis=1)
    return np.mean(
        (hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1) * hits).sum(axis=1) / hits.sum(axis=1)
    )


def by_image(scores, classes):
    """How often the same subject comes first, and the mean average precision."""
    own = np.eye(len(scores), dtype=bool)
    scores = np.where(own, -np.inf, scores)
    return np.mean(classes[scores.argmax(axis=1)] == classes), mean_precision(
        scores, (classes[:, None] == classes) & ~own
    )


def stock_keys(stock, name, paths, texts):
    kept = Path(tempfile.gettempdir(), "vitrail-bench", f"stock-{name}-{EACH[name]}.npz")
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        np.savez(kept, images=stock().images(paths)[0], words=stock().texts(texts)[0])
    with np.load(kept) as arrays:
        return arrays["images"], arrays["words"]


def quality(data, model, stock):
    print("| set | | mAP of names | of captions | same subject first | mAP by image |\n" + "|---" * 6 + "|")
    for name in EACH:
        paths, names = read_set(data, name)
        texts, classes = (
            [*names, *(f"a photo of a {one}." for one in names)],
            np.arange(len(paths)) // EACH[name],
        )
        relevant = np.arange(len(names))[:, None] == classes
        described = [describe(path) for path in paths]
        keys = model.images.keys([decode_thumbnail(one.thumbnail) for one in described])
        words = np.array([model.texts.key(text) for text in texts])
        structure = np.inner(*[[one.key for one in described]] * 2)
        subject = np.array([SubjectQuery(key[None], None, model.center).scores(keys) for key in keys])
        their_keys, their_words = stock_keys(stock, name, paths, texts)
        for label, of_words, of_images in [
            ("stock", their_words @ their_keys.T, their_keys @ their_keys.T),
            ("Vitrail", words @ keys.T, subject),
            ("`structure=0.15`", None, 0.85 * subject + 0.15 * structure),
            ("structure alone", None, structure),
        ]:
            halves = (
                ["", ""]
                if of_words is None
                else [f"{mean_precision(half, relevant):.3f}" for half in np.split(of_words, 2)]
            )
            print(
                f"| {name} | {label} | {' | '.join(halves)} | "
                + "{:.3f} | {:.3f} |".format(*by_image(of_images, classes))
            )


def speed(data, model, stock):
    paths, names = (some[:TIMED] for some in read_set(data, "caltech101"))
    thumbnails = [describe(path).thumbnail for path in paths]
    stock().images(paths[:1])
    for label, ours, theirs in [
        (
            "an image",
            lambda: model.images.keys(list(map(decode_thumbnail, thumbnails))),
            stock().images(paths)[1],
        ),
        ("a text", lambda: [model.texts.key(f"{name}!") for name in names], stock().texts(names)[1]),
    ]:
        began = time.process_time()
        ours()
        seconds = (time.process_time() - began) / TIMED
        print(
            f"CPU for {label}: {1000 * seconds:.0f} ms, stock {1000 * theirs:.0f} ms, {theirs / seconds:.1f}×"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--images", type=int, default=1_000_000)
    arguments = parser.parse_args()
    files = prepare(DEFAULT_SUBJECT_MODEL, print, accelerated=False)
    model, stock = Model(files, accelerated=False), cache(lambda: Stock(files.checkpoint.folder))
    if "quality" in arguments.parts:
        quality(arguments.data, model, stock)
    if "speed" in arguments.parts:
        speed(arguments.data, model, stock)
    if "search" in arguments.parts:
        subject_search.run(arguments.data, model, arguments.images)


if __name__ == "__main__":
    main()
