"""An inverted file of local features: for each visual word, the features that have it.

It is a few flat arrays, so it is searched straight from a mapped file. FAISS would spend 8 bytes on an id for
each feature, and could not give back its frame.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.jit import count_bits, kernel
from vitrail.vision.objects.detector import Floats
from vitrail.vision.objects.features import FEATURE, WORDS, Features, Probes

_ENTRY = np.dtype([("image", "<u4"), ("frame", "<u4")])


class Neighbors(NamedTuple):
    """The nearest stored features yet found: a row for each probe, as a heap with the farthest first."""

    distances: Floats
    images: NDArray[np.int64]
    """-1 where there is none."""
    frames: NDArray[np.uint32]

    @classmethod
    def none(cls, probes: Probes, count: int, farthest: float) -> "Neighbors":
        shape = len(probes.frames), count
        return cls(np.full(shape, farthest, np.float32), np.full(shape, -1), np.zeros(shape, np.uint32))


def write_postings(ids: Sequence[int], features: Sequence[Features]) -> bytes:
    """The file for these images and their features."""
    every = np.frombuffer(b"".join(one.tobytes() for one in features), FEATURE)
    order = np.argsort(every["word"], kind="stable")
    starts = np.cumsum([0, *np.bincount(every["word"], minlength=WORDS)])
    entries = np.empty(len(every), _ENTRY)
    entries["image"] = np.repeat(np.arange(len(ids), dtype=np.uint32), [len(one) for one in features])[order]
    entries["frame"] = np.ascontiguousarray(every["frame"]).view("<u4")[order, 0]
    head = np.concatenate([[len(ids)], starts, np.array(ids, np.int64)]).astype("<i8")
    return b"".join(part.tobytes() for part in (head, every["code"][order], entries))


class Postings:
    """Threads may share it."""

    def __init__(self, source: Path | bytes) -> None:
        mapped = np.memmap(source, mode="r") if isinstance(source, Path) else source
        content = np.frombuffer(mapped, np.uint8)
        count = int(content[:8].view("<i8")[0])
        head, rest = np.split(content, [8 * (WORDS + 2 + count)])
        self._starts, self.ids = np.split(head.view("<i8")[1:], [WORDS + 1])
        codes, entries = np.split(rest, [8 * self._starts[-1]])
        self._codes, self._entries = codes.view("<u8"), entries.view(_ENTRY)

    def search(self, probes: Probes, neighbors: Neighbors, only: NDArray[np.int64] | None = None) -> None:
        """Improve the neighbors with this file's features: all, or only those of some images."""
        ids = self.ids.copy() if only is None else np.where(np.isin(self.ids, only), self.ids, -1)
        _scan(self._starts, self._codes, self._entries, ids, *probes[1:], *neighbors)


@kernel
def _scan(
    starts: NDArray[np.int64],
    codes: NDArray[np.uint64],
    entries: NDArray[Any],
    ids: NDArray[np.int64],
    words: NDArray[np.int64],
    bits: NDArray[np.uint64],
    least: Floats,
    unit: Floats,
    distances: Floats,
    images: NDArray[np.int64],
    frames: NDArray[np.uint32],
) -> None:
    costs = np.empty(128, np.int64)
    for asked in range(words.shape[1]):  # The nearest words first, whose features rule most others out.
        for probe in np.argsort(words[:, asked]):
            word, base, step = words[probe, asked], least[probe, asked], unit[probe, asked]
            code, ones, twos, fours = bits[probe, asked]
            for start in range(starts[word], starts[word + 1], len(costs)):
                some, lowest = codes[start : min(start + len(costs), starts[word + 1])], 1 << 30
                for at in range(len(some)):
                    differs = some[at] ^ code
                    cost = np.int64(count_bits(differs & ones)) + 2 * np.int64(count_bits(differs & twos))
                    cost += 4 * np.int64(count_bits(differs & fours))
                    costs[at] = cost
                    lowest = min(lowest, int(cost))
                limit = int(np.ceil((distances[probe, 0] - base) / step))
                if lowest >= limit:
                    continue
                for at in range(len(some)):
                    if costs[at] < limit:
                        entry, distance = entries[start + at], base + step * costs[at]
                        if distance < distances[probe, 0] and ids[entry.image] >= 0:
                            place = _make_room(distances, images, frames, probe, distance)
                            images[probe, place], frames[probe, place] = ids[entry.image], entry.frame


@kernel
def _make_room(
    distances: Floats, images: NDArray[np.int64], frames: NDArray[np.uint32], row: int, distance: float
) -> int:
    """Put a distance into a heap in place of its farthest, and say where."""
    place, count = 0, distances.shape[1]
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and distances[row, child + 1] > distances[row, child]
        if distances[row, child] <= distance:
            break
        distances[row, place], images[row, place] = distances[row, child], images[row, child]
        frames[row, place], place = frames[row, child], child
    distances[row, place] = distance
    return place
