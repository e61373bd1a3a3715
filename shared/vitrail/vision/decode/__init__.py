"""From a file's bytes to upright 8-bit RGB pixels. Indexing and searching share this one path.

`decoding` takes a file through three steps. `formats` recognizes it. `opening`, with a module for each
format that needs one, reads its header and checks it against `limits`. Then its pixels are decoded, which
`color` and `grounds` turn into opaque sRGB. When a decoder gives up, `damage` says why.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from vitrail.vision.decode.boxes import WHOLE, Box

if TYPE_CHECKING:
    from vitrail.vision.decode.decoding import ImageSource, decode
    from vitrail.vision.decode.picture import Picture, ground_guesses
    from vitrail.vision.decode.resizing import THUMBNAIL_PIXELS, Pixels, resize, resize_to
    from vitrail.vision.decode.thumbnails import (
        decode_thumbnail,
        encode_thumbnail,
        thumbnail_of,
        thumbnail_picture,
    )

__all__ = [
    "THUMBNAIL_PIXELS",
    "WHOLE",
    "Box",
    "ImageSource",
    "Picture",
    "Pixels",
    "decode",
    "decode_thumbnail",
    "encode_thumbnail",
    "ground_guesses",
    "resize",
    "resize_to",
    "thumbnail_of",
    "thumbnail_picture",
]


def __getattr__(name: str) -> object:
    """Modules load on first use, since client commands need no decoder and must start quickly."""
    if name in __all__:
        for module in ("resizing", "picture", "thumbnails", "decoding"):
            if name in (names := vars(import_module(f"{__name__}.{module}"))):
                return names[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
