"""Made-up keys and coefficients that fall into classes."""

import numpy as np
from tests.support.shelf import random_keys


def keys_of(kind, seed, count, spread=1.0):
    """Keys around a center that depends only on `kind`, a small number."""
    center = random_keys(1000 + kind, 1)[0]
    return random_keys([kind, seed], count, center / np.abs(center).mean(), spread)


def add_with_areas(shelf, areas, **row):
    """Index an image for each count of areas, and return their ids."""
    ids = shelf.add_keys(random_keys(0, len(areas)), **row)
    shelf.sql(
        """UPDATE images SET mc = 30000, px = 32500, c = 9000, cr = 9 * areas, ia = areas,
               m = 30000.0 / areas, d = areas * 37 %% 101
           FROM unnest(%s, %s) given (image, areas) WHERE id = image""",
        ids,
        list(areas),
    )
    return ids
