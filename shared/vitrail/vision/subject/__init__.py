"""Subject keys: a SigLIP model's embeddings of images and of words, computed by ONNX Runtime.

`checkpoint` reads a model as its publisher saves it, `towers` rebuilds its two halves as ONNX graphs, and
`encoder` runs them. They need the extra `subject`. Only `likeness`, which compares keys, does not.
"""

DEFAULT_STRUCTURE = 0
"""How much the search key counts beside the subject key, when the query has an image."""
