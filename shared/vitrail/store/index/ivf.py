"""The files of a segment: FAISS inverted files over scalar-quantized keys.

FAISS's product quantizers would take half the room, but it cannot map their quick form from disk, so each
process would hold its own copy.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from vitrail.store.index.keys import Space

Ids = NDArray[np.int64]
Keys = NDArray[np.float32]
StoredKeys = NDArray[np.float16]

_FEWEST_FOR_LISTS = 5_000
_TRAINING_KEYS_PER_LIST = 32
_KEYS_AT_ONCE = 50_000

# A crowd is many near-identical images, such as a host's placeholder saved many times.
_SMALLEST_CROWD = 32
_MOST_CROWDS = 64
_CROWD_RADIUS_SQUARED = 0.02


class BuiltFile(NamedTuple):
    crowded: bool
    ids: Ids
    content: bytes


def build(space: Space, ids: Ids, keys: StoredKeys) -> Iterator[BuiltFile]:
    """Crowds get a file of their own. Among the other keys, they would fill a search and hide better ones."""
    in_crowd = _find_crowds(keys)
    for crowded in (False, True):
        if len(rows := np.flatnonzero(in_crowd == crowded)):
            index = _train(space, keys, rows)
            for some in np.array_split(rows, math.ceil(len(rows) / _KEYS_AT_ONCE)):
                index.add_with_ids(keys[some].astype(np.float32), ids[some])
            yield BuiltFile(crowded, ids[rows], faiss.serialize_index(index).tobytes())


class Only:
    """Limits searches to some images."""

    def __init__(self, ids: Ids) -> None:
        self._bitmap = np.zeros(int(ids.max(initial=0)) // 8 + 1, np.uint8)
        np.bitwise_or.at(self._bitmap, ids >> 3, (1 << (ids & 7)).astype(np.uint8))
        self.selector = faiss.IDSelectorBitmap(len(self._bitmap), faiss.swig_ptr(self._bitmap))


class InvertedFile:
    """Raises `RuntimeError` if FAISS cannot read the file. Threads may share it."""

    def __init__(self, source: Path | bytes) -> None:
        if isinstance(source, Path):
            self._index = faiss.read_index(str(source), faiss.IO_FLAG_MMAP_IFC)
        else:
            self._index = faiss.deserialize_index(np.frombuffer(source, np.uint8))
        self._lists = faiss.extract_index_ivf(self._index).nlist

    def search(self, queries: Keys, count: int, share: float, only: Only | None) -> tuple[Keys, Ids]:
        """Approximate distances and ids, nearest first, from this share of the lists.

        A row that found fewer than `count` ends with infinite distances.
        """
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = math.ceil(share * self._lists)
        if only:
            parameters.sel = only.selector
        values, ids = self._index.search(queries, count, params=parameters)
        euclidean = self._index.metric_type == faiss.METRIC_L2
        return np.where(ids < 0, np.inf, np.sqrt(np.abs(values)) if euclidean else -values), ids


def _train(space: Space, keys: StoredKeys, rows: Ids) -> faiss.Index:
    lists = math.isqrt(len(rows)) if len(rows) >= _FEWEST_FOR_LISTS else 1
    codec = "SQfp16" if space.dimensions <= 16 else "SQ4"
    metric = faiss.METRIC_L2 if space.euclidean else faiss.METRIC_INNER_PRODUCT
    index = faiss.index_factory(space.dimensions, f"IVF{lists},{codec}", metric)
    clustering = faiss.extract_index_ivf(index).cp
    clustering.min_points_per_centroid, clustering.niter = 1, 6
    size = min(max(_TRAINING_KEYS_PER_LIST * lists, _FEWEST_FOR_LISTS), len(rows))
    index.train(keys[np.random.default_rng(0).choice(rows, size, replace=False)].astype(np.float32))
    return index


def _find_crowds(keys: StoredKeys) -> NDArray[np.bool_]:
    """A locality-sensitive hash proposes the centers of crowds, and distances to those decide."""
    chunks = np.array_split(keys, math.ceil(len(keys) / _KEYS_AT_ONCE))
    planes = np.random.default_rng(0).normal(size=(keys.shape[1], 32)).astype(np.float32)
    hashes = np.concatenate([np.packbits(chunk.astype(np.float32) @ planes > 0) for chunk in chunks])
    _, firsts, counts = np.unique(hashes.view(np.uint32), return_index=True, return_counts=True)
    fullest = np.argsort(-counts, kind="stable")[:_MOST_CROWDS]
    centers = keys[firsts[fullest[counts[fullest] >= _SMALLEST_CROWD // 2]]].astype(np.float32)
    if not len(centers):
        return np.zeros(len(keys), bool)
    nearest = [faiss.knn(chunk.astype(np.float32), centers, 1) for chunk in chunks]
    distances, center = (np.concatenate(part).ravel() for part in zip(*nearest, strict=True))
    near = distances < _CROWD_RADIUS_SQUARED
    return np.asarray(near & (np.bincount(center[near], minlength=len(centers)) >= _SMALLEST_CROWD)[center])
