"""PNG and its animations."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from itertools import takewhile

from PIL import Image
from PIL.PngImagePlugin import MAX_TEXT_CHUNK, PngImageFile

from vitrail.vision.decode import cicp, opencv, png_pixels
from vitrail.vision.decode.color import from_deep
from vitrail.vision.decode.frames import open_frames
from vitrail.vision.decode.limits import check_size
from vitrail.vision.decode.opened import Opened, from_pillow
from vitrail.vision.decode.resizing import Pixels

_16_BIT_COLOR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")  # The header's bit depth and color type.
_PIXEL_CHUNKS = frozenset({b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"})
# Chunks that may turn or recolor the image. Where one is compressed, the match ends at the compressed data.
_METADATA = re.compile(
    rb"eXIf|tEXt%(key)s|iTXt%(key)s\0|(?P<compressed>iCCP[^\0]*\0\0|zTXt%(key)s\0|iTXt%(key)s\x01\0([^\0]*\0){2})"
    % {b"key": rb"(?:XML:com\.adobe\.xmp|Raw profile type exif|exif)\0"}
)
_MOST_METADATA_CHUNKS, _MOST_METADATA_BYTES = 8, 8 * 2**20
_MOST_PIXELS_HELD_TWICE = 8_000_000
_CHUNK_HEADER = struct.Struct(">I4s")


def open_png(content: bytes) -> Opened:
    opened = _open(_without_needless_chunks(content))
    for kind, start, end in takewhile(lambda chunk: chunk[0] != b"IDAT", _chunks(content)):
        if kind == b"cICP" and end - start == 16:  # It comes before an ICC profile.
            return opened._replace(profile=cicp.unless_srgb(*content[start + 8 : start + 10]))
    return opened


def _open(content: bytes) -> Opened:
    image = PngImageFile(io.BytesIO(content))
    check_size(*image.size)
    if content[24:26] in _16_BIT_COLOR:
        deep = from_deep(opencv.deep_samples(content))
        deep.info = {name: value for name, value in image.info.items() if name != "transparency"}
        return from_pillow(deep, image.n_frames)
    needs_pillow = image.info.keys() & {"transparency", "icc_profile", "loop"} or b"eXIf" in content
    if image.mode == "RGB" and content[24] == 8 and not needs_pillow:
        return _open_rgb(image, content)
    return open_frames(image, range(image.n_frames))


def _open_rgb(image: PngImageFile, content: bytes) -> Opened:
    opened = opencv.open_opaque(image, content)
    if image.info.get("interlace") or image.width * image.height > _MOST_PIXELS_HELD_TWICE:
        return opened

    def load(reduction: int) -> Pixels | Image.Image:
        view = memoryview(content)
        pieces = (view[start + 8 : end - 4] for kind, start, end in _chunks(content) if kind == b"IDAT")
        rgb = png_pixels.decode_rgb(b"".join(pieces), *image.size)
        return opened.load(reduction) if rgb is None else rgb

    return opened._replace(load=load)


def _chunks(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and end of each chunk before IEND."""
    start = 8
    while start + _CHUNK_HEADER.size <= len(content):
        length, kind = _CHUNK_HEADER.unpack_from(content, start)
        if kind == b"IEND":
            return
        yield kind, start, (start := start + length + 12)


def _without_needless_chunks(content: bytes) -> bytes:
    """Decoders refuse a whole file for one large or damaged chunk, so they get only those that matter."""
    view, kept = memoryview(content), bytearray()
    start = examined = 0
    for kind, position, end in _chunks(content):
        if kind not in _PIXEL_CHUNKS:
            metadata = _METADATA.match(content, position + 4, end)
            examined += bool(metadata)
            if not (metadata and examined <= _MOST_METADATA_CHUNKS and _is_sound(view, metadata, end)):
                kept += view[start:position]
                start = end
    return b"".join([kept, view[start:]]) if start else content


def _is_sound(content: memoryview, metadata: re.Match[bytes], end: int) -> bool:
    chunk = content[metadata.start() : end - 4]
    if len(chunk) > _MOST_METADATA_BYTES or zlib.crc32(chunk).to_bytes(4) != content[end - 4 : end]:
        return False
    if not metadata["compressed"]:
        return True
    inflater = zlib.decompressobj()
    try:
        inflater.decompress(content[metadata.end() : end - 4], MAX_TEXT_CHUNK)
    except zlib.error:
        return False
    return inflater.eof
