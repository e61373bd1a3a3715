"""Visual groups by k-means, and outliers by how little they resemble their nearest neighbors."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import faiss
import numpy as np

from vitrail.store.overview.groups import Placed
from vitrail.vision.key import Key

REFERENCES = 1000
"""How many images each is compared with. In a collection of up to this size, that is all of them."""

_MOST_GROUPS, _MOST_NEIGHBORS, _MOST_OUTLIERS = 12, 10, 200


def find_centers(keys: list[Key]) -> bytes:
    """The center of the largest group comes first."""
    if not keys:
        return b""
    points = np.stack(keys)
    groups = max(1, min(_MOST_GROUPS, round(math.sqrt(len(keys)) / 2)))
    kmeans = faiss.Kmeans(points.shape[1], groups, niter=15, nredo=3, seed=1, min_points_per_centroid=1)
    kmeans.train(points)
    sizes = np.bincount(kmeans.assign(points)[1], minlength=groups)
    return np.asarray(kmeans.centroids, "<f4")[np.argsort(-sizes, kind="stable")].tobytes()


def outliers_among(images: int) -> int:
    """One in fifty, and none where there are too few for any to be usual."""
    return min(_MOST_OUTLIERS, math.ceil(images / 50)) if images >= 10 else 0


class Placer(NamedTuple):
    centers: bytes
    references: Mapping[int, Key]

    def place(self, keys: Mapping[int, Key]) -> list[Placed]:
        if not (keys and self.centers and self.references):
            return []
        points = np.stack(list(keys.values()))
        centers = np.frombuffer(self.centers, "<f4").reshape(-1, points.shape[1])
        squares, nearest = faiss.knn(points, centers, 1)
        # With several neighbors, a few strays that resemble each other still stand out.
        count = min(_MOST_NEIGHBORS, len(self.references) // 10 + 1, len(self.references) - 1)
        references = np.stack(list(self.references.values()))
        scores, _ = faiss.knn(points, references, count + 1, faiss.METRIC_INNER_PRODUCT)
        # A reference's nearest neighbor is itself.
        is_reference = np.isin(list(keys), list(self.references))[:, None]
        likeness = np.where(is_reference, scores[:, 1:], scores[:, :-1]).sum(axis=1) / max(count, 1)
        distances = np.sqrt(squares[:, 0].clip(0))
        return list(map(Placed, keys, (nearest[:, 0] + 1).tolist(), distances.tolist(), likeness.tolist()))
