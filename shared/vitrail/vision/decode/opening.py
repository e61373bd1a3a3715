"""Opening a file with the decoder for its format. Each checks the size before it reads any pixel.

Naming the decoder keeps content away from Pillow's other plugins and from its process-wide size limit.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile, DibImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.IcoImagePlugin import IcoFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif.as_plugin import HeifImageFile

from vitrail.vision.decode import cicp, opencv
from vitrail.vision.decode.damage import check_media_box
from vitrail.vision.decode.formats import RAW_FORMATS
from vitrail.vision.decode.frames import is_blank, open_frames
from vitrail.vision.decode.jpeg import open_jpeg
from vitrail.vision.decode.jxl import open_jxl
from vitrail.vision.decode.limits import MAX_FRAMES, check_size
from vitrail.vision.decode.opened import Opened, from_pillow
from vitrail.vision.decode.png import open_png
from vitrail.vision.decode.raw import open_raw
from vitrail.vision.decode.tiff import open_tiff

_GIF_FRAME, _GIF_EXTENSION, _GIF_END = b",!;"


def open_file(content: bytes, format_name: str) -> Opened:
    if format_name in ("heic", "cr3"):
        check_media_box(content)
    return open_raw(content) if format_name in RAW_FORMATS else _OPENERS[format_name](content)


def _open_plainly(decoder: Callable[[IO[bytes]], Image.Image], content: bytes) -> Opened:
    image = decoder(io.BytesIO(content))
    check_size(*image.size)
    return open_frames(image, range(getattr(image, "n_frames", 1)))


def _open_avif(content: bytes) -> Opened:
    opened = _open_plainly(AvifImageFile, content)
    return opened._replace(profile=opened.profile or cicp.of_avif(content))


def _open_heic(content: bytes) -> Opened:
    image = HeifImageFile(io.BytesIO(content))  # type: ignore[no-untyped-call]
    nclx = image.info.get("nclx_profile")
    codes = nclx and cicp.unless_srgb(nclx["color_primaries"], nclx["transfer_characteristics"])
    opened = _open_plainly(lambda _: image, content)
    return opened._replace(profile=opened.profile or codes)


def _open_webp(content: bytes) -> Opened:
    if content[12:16] == b"VP8X":  # This decoder allocates the canvas as it opens the file.
        check_size(int.from_bytes(content[24:27], "little") + 1, int.from_bytes(content[27:30], "little") + 1)
    image = WebPImageFile(io.BytesIO(content))
    check_size(*image.size)
    if image.mode != "RGB" or (image.n_frames > 1 and is_blank(image)):
        return open_frames(image, range(image.n_frames))
    return opencv.open_opaque(image, content)._replace(frames=image.n_frames)


def _open_gif(content: bytes) -> Opened:
    image = GifImageFile(io.BytesIO(content))
    check_size(*image.size)
    return open_frames(image, range(_gif_frames(content)))


def _gif_frames(content: bytes) -> int:
    """Pillow's count is several times slower, and has no upper bound."""

    def palette_bytes(flags: int) -> int:
        return 6 << (flags & 7) if flags & 128 else 0

    position, frames = 13 + palette_bytes(content[10]), 0
    with suppress(IndexError):
        while (kind := content[position]) != _GIF_END and frames < MAX_FRAMES:
            position += 1
            if kind in (_GIF_FRAME, _GIF_EXTENSION):
                frames += kind == _GIF_FRAME
                position += 10 + palette_bytes(content[position + 8]) if kind == _GIF_FRAME else 1
                while length := content[position]:
                    position += length + 1
                position += 1
    return frames


def _open_ico(content: bytes) -> Opened:
    """The largest icon, in its most colors. The others are the same picture."""
    icons = IcoFile(io.BytesIO(content))
    entry = max(icons.entry, key=lambda one: (one.square, one.color_depth))
    icon = content[entry.offset : entry.offset + entry.size]
    if len(icon) < entry.size:
        raise EOFError("truncated")
    if icon.startswith(b"\x89PNG"):
        return open_png(icon)
    check_size(*DibImageFile(io.BytesIO(icon)).size)
    image = icons.frame(icons.entry.index(entry))
    # Old programs write 32 bits a pixel and leave the alpha channel empty.
    return from_pillow(image if image.getbbox() else image.convert("RGB"))


_OPENERS: dict[str, Callable[[bytes], Opened]] = {
    "jpeg": open_jpeg,
    "png": open_png,
    "gif": _open_gif,
    "webp": _open_webp,
    "avif": _open_avif,
    "heic": _open_heic,
    "jxl": open_jxl,
    "tiff": open_tiff,
    "bmp": partial(_open_plainly, BmpImageFile),
    "ico": _open_ico,
}
