"""From a file's bytes to upright 8-bit RGB pixels. Indexing and searching share this one path."""

import math
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image

from vitrail.errors import InputError, TooLargeError
from vitrail.vision.decode.color import DEEP_MODES, apply_profile, flatten, from_deep
from vitrail.vision.decode.containers import MAX_PIXELS, open_image
from vitrail.vision.decode.formats import explain_failure, is_bare_jpeg, recognize
from vitrail.vision.decode.frames import count_frames

ImageSource: TypeAlias = bytes | str | PathLike[str] | Image.Image
Pixels: TypeAlias = NDArray[np.uint8]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of an image's width and height."""

THUMBNAIL_PIXELS = 50_000
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

_THUMBNAIL_QUALITY = 75
_LONGEST_SHRUNK_SIDE = 16_000  # Keeps a sliver of an image within what JPEG can hold.
_STRIP_PIXELS = 2_000_000
_SMALL_PIXELS = 2_000_000  # Such an image is within every limit, and need not wait for its turn.
_JPEG_REDUCTIONS = (8, 4, 2)
# For each EXIF orientation: transpose, then mirror left to right, then mirror top to bottom.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_UPRIGHT = (False, False, False)
# A huge image can take a gigabyte, so a server's threads must not all decode at once.
_TURNS = threading.BoundedSemaphore(2)

# Work is spread over processes; OpenCV's own threads would only compete with them, and do not survive a fork.
cv2.setNumThreads(0)


@dataclass(frozen=True, eq=False)
class Picture:
    """Decoded pixels (H×W×3), with the size of the whole upright original and its format."""

    rgb: Pixels
    width: int
    height: int
    format: str
    frames: int = 1
    """How many frames or pages the file has. The pixels are those of one."""


def decode(image: ImageSource, *, pixels: int | None = THUMBNAIL_PIXELS, box: Box | None = None) -> Picture:
    """Read an image, shrunk to about `pixels` (never enlarged; None keeps the full size).

    `box` picks a part of the upright image before shrinking, so that a small part keeps its detail.
    Whatever the bytes are, the only failure is an `InputError`.
    """
    left, top, right, bottom = box = box or WHOLE
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise InputError(
            "bad_box", "A box is left, top, right, bottom: fractions from 0 to 1, in that order."
        )
    if isinstance(image, Image.Image):
        content, name = b"", (image.format or "raw").lower()
        name = {"mpo": "jpeg", "heif": "heic"}.get(name, name)
    else:
        content = _read(Path(image)) if isinstance(image, str | PathLike) else bytes(image)
        name = recognize(content)
        if name == "jpeg" and pixels and box == WHOLE and (picture := _from_bare_jpeg(content, pixels)):
            return picture
    with _TURNS, warnings.catch_warnings():
        # Pillow warns about odd metadata and about sizes that we check ourselves.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        try:
            opened = image if isinstance(image, Image.Image) else open_image(content, name)
            return _render(opened, content, name, pixels, box)
        except InputError:
            raise
        except (Image.DecompressionBombError, MemoryError) as error:
            message = f"The image is too large to decode. The limit is {MAX_PIXELS // 10**6} megapixels."
            raise TooLargeError("too_many_pixels", message) from error
        except Exception as error:  # Decoders raise all kinds of errors on damaged files.
            raise explain_failure(content, name, error) from error


def resize(rgb: Pixels, pixels: int) -> Pixels:
    """Shrink or enlarge to about `pixels`, keeping the aspect."""
    return resize_to(rgb, _size_for(rgb.shape[1], rgb.shape[0], pixels))


def resize_to(rgb: Pixels, size: tuple[int, int]) -> Pixels:
    """Resample to (width, height) without aliasing."""
    height, width = rgb.shape[:2]
    if (width, height) == size:
        return np.ascontiguousarray(rgb)
    # Up to a factor of two, bilinear sampling misses no pixel. Halving in steps is cheaper than averaging.
    step = size[0] * (2 if width > 2 * size[0] else 1), size[1] * (2 if height > 2 * size[1] else 1)
    return cast(Pixels, cv2.resize(rgb if step == size else resize_to(rgb, step), size))


def encode_thumbnail(rgb: Pixels) -> bytes:
    """A JPEG of these pixels, with no metadata."""
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), _THUMBNAIL_QUALITY, colorsubsampling="420")
    return cast(bytes, jpeg)


def decode_thumbnail(thumbnail: bytes) -> Pixels:
    """The pixels of a JPEG that `encode_thumbnail` made."""
    return cast(Pixels, simplejpeg.decode_jpeg(thumbnail))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError("unreadable_file", f"Cannot read {path}: {error.strerror}.") from error


def _from_bare_jpeg(content: bytes, pixels: int) -> Picture | None:
    """The commonest file needs no Pillow, which takes a twentieth of the decoding time to open it."""
    with suppress(ValueError):
        if is_bare_jpeg(content):
            height, width, colors, _ = simplejpeg.decode_jpeg_header(content)
            if colors in ("YCbCr", "Gray") and 0 < width * height <= _SMALL_PIXELS:
                size = _shrunk_size(width, height, pixels)
                rgb = _decode_jpeg(content, width, height, _jpeg_reduction(width, height, size))
                return Picture(resize_to(rgb, size), width, height, "jpeg")
    return None


def _render(image: Image.Image, content: bytes, name: str, pixels: int | None, box: Box) -> Picture:
    direct = bool(content) and (name == "jpeg" or _suits_opencv(image, content, name))
    if not direct:
        image.load()  # Loading turns a TIFF upright, and finds metadata that follows a PNG's pixels.
    transposed, mirrored, flipped = _orientation(image)
    width, height = image.size

    left, top, right, bottom = box
    if mirrored:
        left, right = 1 - right, 1 - left
    if flipped:
        top, bottom = 1 - bottom, 1 - top
    box = (top, left, bottom, right) if transposed else (left, top, right, bottom)
    x0, y0, x1, y1 = _pixel_box(box, width, height)
    size = _shrunk_size(x1 - x0, y1 - y0, pixels)

    whole = None
    if direct and name == "jpeg":
        whole = _reduced_jpeg(image, content, _jpeg_reduction(x1 - x0, y1 - y0, size))
    elif direct:
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        whole = cast(Pixels | None, cv2.imdecode(np.frombuffer(content, np.uint8), flags))
    if whole is None:
        rgb = _reduced(image, box, size)
    else:
        x0, y0, x1, y1 = _pixel_box(box, whole.shape[1], whole.shape[0])
        rgb = whole[y0:y1, x0:x1]
    rgb = apply_profile(resize_to(rgb, size), image.info.get("icc_profile"))

    if transposed:
        rgb, width, height = rgb.swapaxes(0, 1), height, width
    rgb = np.ascontiguousarray(rgb[:: -1 if flipped else 1, :: -1 if mirrored else 1])
    return Picture(rgb, width, height, name, count_frames(image, name))


def _suits_opencv(image: Image.Image, content: bytes, name: str) -> bool:
    """It is quicker at plain PNGs, and at WebPs, which Pillow reads as animations in twice the memory."""
    if name == "png":
        needs_pillow = image.info.keys() & {"transparency", "icc_profile", "loop"} or b"eXIf" in content
        return image.mode == "RGB" and content[24] == 8 and not needs_pillow
    return name == "webp" and image.mode == "RGB"


def _orientation(image: Image.Image) -> tuple[bool, bool, bool]:
    with suppress(Exception):  # Damaged metadata is no reason to refuse good pixels.
        exif = Image.Image.getexif(image)  # A PNG's own method would decode the pixels.
        return _ORIENTATIONS.get(exif.get(ExifTags.Base.Orientation, 1), _UPRIGHT)
    return _UPRIGHT


def _pixel_box(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return left, top, max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1)


def _size_for(width: int, height: int, pixels: int) -> tuple[int, int]:
    longest = max(width, height)
    scale = min(math.sqrt(pixels / (width * height)), pixels / longest, _LONGEST_SHRUNK_SIDE / longest)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _shrunk_size(width: int, height: int, pixels: int | None) -> tuple[int, int]:
    if pixels is None or (width * height <= pixels and max(width, height) <= _LONGEST_SHRUNK_SIDE):
        return width, height
    # A size that JPEG decodes to directly saves the resize. All formats take it, so that they agree.
    for reduction in _JPEG_REDUCTIONS:
        size = math.ceil(width / reduction), math.ceil(height / reduction)
        if 0.7 * pixels <= size[0] * size[1] <= pixels and max(size) <= _LONGEST_SHRUNK_SIDE:
            return size
    return _size_for(width, height, pixels)


def _jpeg_reduction(width: int, height: int, size: tuple[int, int]) -> int:
    for reduction in _JPEG_REDUCTIONS:
        if width / reduction > size[0] - 1 and height / reduction > size[1] - 1:
            return reduction
    return 1


def _decode_jpeg(content: bytes, width: int, height: int, reduction: int) -> Pixels:
    least = {"min_width": math.ceil(width / reduction), "min_height": math.ceil(height / reduction)}
    return cast(Pixels, simplejpeg.decode_jpeg(content, **least))


def _reduced_jpeg(image: Image.Image, content: bytes, reduction: int) -> Pixels | None:
    """Decode straight into an array. None leaves an unusual or damaged file to Pillow, at the same scale."""
    width, height = image.size
    if image.mode != "CMYK":
        with suppress(ValueError):
            return _decode_jpeg(content, width, height, reduction)
    image.draft(None, (max(1, width // reduction), max(1, height // reduction)))
    return None


def _reduced(image: Image.Image, box: Box, size: tuple[int, int]) -> Pixels:
    """Flatten and roughly shrink strip by strip, so that a huge image is never in memory twice."""
    if image.mode in DEEP_MODES:
        samples, clear = np.asarray(image), image.info.get("transparency")
        image = from_deep(samples)
        if clear is not None:
            image.paste(255, mask=Image.fromarray(samples == clear))
    left, top, right, bottom = _pixel_box(box, *image.size)
    factor = max(1, min((right - left) // size[0], (bottom - top) // size[1]) // 2)
    rows = factor * max(1, _STRIP_PIXELS // ((right - left) * factor))
    strips = (image.crop((left, y, right, min(y + rows, bottom))) for y in range(top, bottom, rows))
    return np.concatenate([np.asarray(flatten(strip).reduce(factor)) for strip in strips])
