"""From a file's bytes to upright 8-bit RGB pixels. Indexing and searching share this one path."""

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
