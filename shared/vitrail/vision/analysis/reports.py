"""The files that an analysis can become. The command line, the API and the page all hand out these."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.tables import csv_chunks
from vitrail.vision.analysis.draw import draw_level, encode_png
from vitrail.vision.analysis.image_analysis import Analysis
from vitrail.vision.analysis.measures import outlines
from vitrail.vision.analysis.parts import Parts
from vitrail.vision.tree.decomposition import Tree

_FADED = 48  # the opacity, of 255, of what is not among the chosen parts
_DOT_PIXELS = 10
_SKELETON_PIXELS = 1_000_000


def draw_parts(parts: Parts) -> NDArray[np.uint8]:
    """The parts' level as RGBA, faded wherever another part lies."""
    picture = draw_level(parts.characteristics.tree, parts.level)
    opacity = np.where(parts.mask(), np.uint8(255), np.uint8(_FADED))
    opacity[parts.characteristics.labels < 0] = 0
    scale = len(picture) // len(opacity)
    return np.dstack([picture, opacity.repeat(scale, axis=0).repeat(scale, axis=1)])


def draw_skeleton(skeleton: Tree) -> NDArray[np.uint8]:
    """A black square on white for each cell that remains."""
    cells = skeleton.cell_clusters >= 0
    side = _DOT_PIXELS if cells.size * _DOT_PIXELS**2 <= _SKELETON_PIXELS else 1
    dot = np.ones((side, side), np.uint8)
    dot[_DOT_PIXELS - 1 :] = dot[:, _DOT_PIXELS - 1 :] = 0
    return np.asarray(255 - 255 * np.kron(cells, dot), np.uint8)


def svg_chunks(parts: Parts) -> Iterator[bytes]:
    """A path for each part, in its mean color and with its id. One unit is a working-size pixel."""
    labels = parts.labels()
    traced = outlines(labels)
    loops = defaultdict(list)
    for part, corners in zip(traced.parts.tolist(), np.split(traced.corners, traced.ends), strict=False):
        loops[part].append(corners)
    rows, columns = labels.shape
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns} {rows}" '
        'stroke="#181818" stroke-opacity="0.5" stroke-width="0.2">\n'
    ).encode()
    for part, color in zip(parts.ids.tolist(), parts.colors(), strict=True):
        path = "".join(f"M{' '.join(map(str, corners.ravel().tolist()))}z" for corners in loops[part])
        yield f'<path id="{parts.level[:-1]}-{part}" fill="{color}" d="{path}"/>\n'.encode()
    yield b"</svg>\n"


def json_chunks(analysis: Analysis, parts: Parts) -> Iterator[bytes]:
    """The summary and then the parts, one to a line, so that a long table is never in memory whole."""
    head = json.dumps(analysis.summary() | {"level": parts.level}, indent=2)
    yield head.removesuffix("\n}").encode() + b',\n  "parts": ['
    for number, row in enumerate(parts):
        yield f"{',' if number else ''}\n    {json.dumps(row)}".encode()
    yield b"\n  ]\n}\n"


def csv_rows(parts: Parts) -> Iterator[dict[str, Any]]:
    return (row | {"neighbor_ids": " ".join(map(str, row["neighbor_ids"]))} for row in parts)


def parts_csv(parts: Parts) -> Iterator[bytes]:
    return csv_chunks(parts.fields, csv_rows(parts))


class Report(NamedTuple):
    ending: str  # of the file's name; {level} stands for the level
    media_type: str
    chunks: Callable[[Analysis, Parts], Iterable[bytes]]


def _png(ending: str, draw: Callable[[Analysis, Parts], NDArray[np.uint8]]) -> Report:
    return Report(f"{ending}.png", "image/png", lambda analysis, parts: [encode_png(draw(analysis, parts))])


REPORTS = {
    "json": Report("{level}.json", "application/json", json_chunks),
    "csv": Report("{level}.csv", "text/csv", lambda _, parts: parts_csv(parts)),
    "png": _png("{level}", lambda _, parts: draw_parts(parts)),
    "svg": Report("{level}.svg", "image/svg+xml", lambda _, parts: svg_chunks(parts)),
    "mask": _png("{level}-mask", lambda _, parts: parts.mask() * np.uint8(255)),
    "cutout": _png("{level}-cutout", lambda _, parts: parts.cutout()),
    "skeleton": _png("skeleton", lambda analysis, _: draw_skeleton(analysis.skeleton())),
    "settings": Report("settings.json", "application/json", lambda analysis, _: [analysis.recipe.content()]),
}
