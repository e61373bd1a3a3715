"""Classes of images: by rank, by rule and by example.

`integral`, `rules` and `classifier` are plain computations, and `files` applies them to images on disk.
The other modules work on the collections of a server.
"""
