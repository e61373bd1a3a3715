"""The three-stage clustering: microclusters to clusters, regions and areas.

`decomposition.decompose` takes `options` and gives a `Tree` with its `coefficients`. `stages` has the
compiled loops. Nothing is imported here, so that reading options does not load numba.
"""
