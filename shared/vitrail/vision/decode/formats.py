"""What a file is, judged by its content, and whether all of it is there."""

import io
import operator
import re

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from vitrail.errors import InputError

SUPPORTED = "JPEG, PNG, GIF, WebP, AVIF, HEIC, TIFF and BMP"

_HEAD_BYTES = 4096
_READABLE = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n\x1a\n)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<tiff>II[*+]\0|MM\0\*)|(?P<bmp>BM.{12}[\x0c-\x7c]\0\0\0)",
    re.DOTALL,
)
_UNSUPPORTED = {
    "SVG": rb"(\xef\xbb\xbf)?\s*(<\?.*?\?>\s*|<!--.*?-->\s*)*+<(!(?i:doctype) )?svg",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "PDF": rb"%PDF-",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Photoshop": rb"8BPS",
    "ICO": rb"\0\0\x01\0[^\0]\0",
    "Netpbm": rb"P[1-7]\s+[#\d]",
    "OpenEXR": rb"v/1\x01",
    "Big-endian BigTIFF": rb"MM\0\+",
    "DICOM": rb".{128}DICM",
    "Camera raw": rb"....ftypcrx |FUJIFILMCCD|IIRO|IIU\0",
    "Video": rb"....ftyp|\x1aE\xdf\xa3|RIFF....AVI ",
}
# JFIF, a comment, the three kinds of table, and the header of a baseline or a progressive frame.
_BARE_JPEG_MARKERS = {bytes([0xFF, kind]) for kind in (0xE0, 0xFE, 0xDB, 0xC4, 0xDD, 0xC0, 0xC2)}
_HTML = re.compile(rb"<(!doctype\s+html|html|head|body|title|meta|script|h1|div)[\s>]", re.IGNORECASE)


def recognize(content: bytes) -> str:
    """Return the lower-case name of a format we read, or raise an error that says what this is instead."""
    if known := _READABLE.match(content):
        return str(known.lastgroup)
    head = content[:_HEAD_BYTES]
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        if re.search(rb"avi[fs]", brands):
            return "avif"
        if re.search(rb"he[iv][cxms]|m[is]f1", brands):
            return "heic"
    for name, pattern in _UNSUPPORTED.items():
        if re.match(pattern, head, re.DOTALL):
            raise InputError("unsupported_format", f"{name} files are not supported, only {SUPPORTED}.")
    if _HTML.search(head):
        raise InputError("html_page", "This is a web page (HTML), not an image.")
    if not content:
        raise InputError("not_an_image", "The file is empty.")
    raise InputError("not_an_image", f"This is not an image. The supported formats are {SUPPORTED}.")


def is_bare_jpeg(content: bytes) -> bool:
    """Whether only tables come before the pixels, with no metadata that could turn or recolor them."""
    position = 2
    for _ in range(16):
        marker = content[position : position + 2]
        if marker not in _BARE_JPEG_MARKERS:
            return marker == b"\xff\xda"
        position += 2 + int.from_bytes(content[position + 2 : position + 4])
    return False


def tiff_tags(content: bytes) -> ImageFileDirectory_v2:
    """The directory of a TIFF's first page, which Pillow can read even where it cannot read the pixels."""
    tags = ImageFileDirectory_v2(content[: 16 if content[2:3] == b"+" else 8])
    stream = io.BytesIO(content)
    stream.seek(tags.next)
    tags.load(stream)
    return tags


def explain_failure(content: bytes, format_name: str, cause: Exception) -> InputError:
    """Say why a decoder gave up. A file that breaks off is worth fetching again; a damaged one is not."""
    label = format_name.upper()
    detail = str(cause).strip() or type(cause).__name__
    if _breaks_off(content, format_name) or re.search("truncated|not enough image data", detail, re.I):
        return InputError("truncated_image", f"The {label} file breaks off after {len(content):,} bytes.")
    if re.search("unsupported|not implemented|unknown pixel mode", detail, re.I):
        return InputError("unsupported_format", f"This kind of {label} file is not supported ({detail}).")
    return InputError("broken_image", f"The {label} file is damaged, or a rare variant ({detail}).")


def _breaks_off(content: bytes, format_name: str) -> bool:
    match format_name:
        case "jpeg":
            return content.rfind(b"\xff\xd9") <= content.rfind(b"\xff\xda")
        case "png":
            return b"IEND" not in content
        case "gif":
            return not content.endswith(b"\0;")
        case "webp":
            return int.from_bytes(content[4:8], "little") + 8 > len(content)
        case "bmp":
            return int.from_bytes(content[2:6], "little") > len(content)
        case "tiff":
            return _tiff_breaks_off(content)
        case _:
            return _boxes_break_off(content)


def _tiff_breaks_off(content: bytes) -> bool:
    """A cut file has lost either its directory or some of the pixels that the directory points to."""
    try:
        tags = tiff_tags(content)
        starts = tags.get(Tag.StripOffsets) or tags[Tag.TileOffsets]
        lengths = tags.get(Tag.StripByteCounts) or tags[Tag.TileByteCounts]
        return bool(max(map(operator.add, starts, lengths)) > len(content))
    except Exception:  # noqa: BLE001 (a directory can be unreadable in any number of ways)
        return True


def _boxes_break_off(content: bytes) -> bool:
    """AVIF and HEIC files are a row of boxes, each starting with its length."""
    position = 0
    for _ in range(64):
        length = int.from_bytes(content[position : position + 4])
        if length == 1:
            length = int.from_bytes(content[position + 8 : position + 16])
        position += length
    return position > len(content) or b"mdat" not in content
