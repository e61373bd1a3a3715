"""From a file's bytes to upright 8-bit RGB pixels. Indexing and searching share this one path."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vitrail.vision.decode.decoding import (
        THUMBNAIL_PIXELS,
        WHOLE,
        Box,
        ImageSource,
        Picture,
        Pixels,
        decode,
        decode_thumbnail,
        encode_thumbnail,
        resize,
        resize_to,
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
    "resize",
    "resize_to",
]


def __getattr__(name: str) -> object:
    """The decoders load on first use, since client commands need only `formats` and must start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.decoding"), name)
