"""PNG and its animations."""

import io
import re
import struct
import zlib

from PIL.PngImagePlugin import MAX_TEXT_CHUNK, PngImageFile

from vitrail.vision.decode import opencv
from vitrail.vision.decode.color import from_deep
from vitrail.vision.decode.frames import open_frames
from vitrail.vision.decode.limits import check_size
from vitrail.vision.decode.opened import Opened, from_pillow

_16_BIT_COLOR = (b"\x10\x02", b"\x10\x04", b"\x10\x06")  # The header's bit depth and color type.
_PIXEL_CHUNKS = frozenset({b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"})
# Chunks that may turn or recolor the image. Where one is compressed, the match ends at the compressed data.
_METADATA = re.compile(
    rb"eXIf|tEXt%(key)s|iTXt%(key)s\0|(?P<compressed>iCCP[^\0]*\0\0|zTXt%(key)s\0|iTXt%(key)s\x01\0([^\0]*\0){2})"
    % {b"key": rb"(?:XML:com\.adobe\.xmp|Raw profile type exif|exif)\0"}
)
_MOST_METADATA_CHUNKS, _MOST_METADATA_BYTES = 8, 8 * 2**20
_CHUNK_HEADER = struct.Struct(">I4s")


def open_png(content: bytes) -> Opened:
    content = _without_needless_chunks(content)
    image = PngImageFile(io.BytesIO(content))
    check_size(*image.size)
    if content[24:26] in _16_BIT_COLOR:
        deep = from_deep(opencv.deep_samples(content))
        deep.info = {name: value for name, value in image.info.items() if name != "transparency"}
        return from_pillow(deep, image.n_frames)
    needs_pillow = image.info.keys() & {"transparency", "icc_profile", "loop"} or b"eXIf" in content
    if image.mode == "RGB" and content[24] == 8 and not needs_pillow:
        return opencv.open_opaque(image, content)
    return open_frames(image, range(image.n_frames))


def _without_needless_chunks(content: bytes) -> bytes:
    """Decoders refuse a whole file for one large or damaged chunk, so they get only those that matter."""
    view, kept = memoryview(content), bytearray()
    start, position, examined = 0, 8, 0
    while position + _CHUNK_HEADER.size <= len(content):
        length, kind = _CHUNK_HEADER.unpack_from(content, position)
        end = position + length + 12
        if kind not in _PIXEL_CHUNKS:
            if kind == b"IEND":
                break
            metadata = _METADATA.match(content, position + 4, end)
            examined += bool(metadata)
            if not (metadata and examined <= _MOST_METADATA_CHUNKS and _is_sound(view, metadata, end)):
                kept += view[start:position]
                start = end
        position = end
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
