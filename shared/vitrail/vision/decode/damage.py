"""Why a decoder gave up. A file that breaks off is worth fetching again; a damaged one is not."""

import re
from collections.abc import Iterator

from vitrail.errors import InputError
from vitrail.vision.decode import tiff

_MOST_BOXES = 100_000


def explain_failure(content: bytes, format_name: str, cause: Exception) -> InputError:
    label = format_name.upper()
    detail = str(cause).strip() or type(cause).__name__
    if _breaks_off(content, format_name) or re.search("truncated|not enough image data", detail, re.I):
        return InputError("truncated_image", f"The {label} file breaks off after {len(content):,} bytes.")
    if re.search("unsupported|not implemented|unknown pixel mode", detail, re.I):
        return InputError("unsupported_format", f"This kind of {label} file is not supported ({detail}).")
    return InputError("broken_image", f"The {label} file is damaged, or a rare variant ({detail}).")


def boxes(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    """AVIF, HEIC, CR3 and most JPEG XL files are a row of boxes. Gives each one's kind, start and end."""
    position = 0
    for _ in range(_MOST_BOXES):
        if position >= len(content):
            return
        length, start = int.from_bytes(content[position : position + 4]), position + 8
        if length == 1:
            length, start = int.from_bytes(content[start : start + 8]), start + 8
        end = max(start, position + length if length else len(content))
        yield content[position + 4 : position + 8], start, end
        position = end


def check_media_box(content: bytes) -> None:
    """libheif and LibRaw let some files pass whose picture data is cut."""
    if any(kind == b"mdat" and end > len(content) for kind, _, end in boxes(content)):
        raise EOFError("truncated")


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
        case "ico":
            return 6 + 16 * content[4] > len(content)
        case "tiff" | "dng":
            return _tiff_breaks_off(content)
        case "avif" | "heic" | "cr3" | "jxl" if content[4:8] in (b"ftyp", b"JXL "):
            ends = {kind: end for kind, _, end in boxes(content)}
            return max(ends.values()) > len(content) or not ends.keys() & {b"mdat", b"jxlc", b"jxlp"}
        case _:
            return False


def _tiff_breaks_off(content: bytes) -> bool:
    """A cut file has lost either a directory or some of the pixels that one points to."""
    try:
        return max(map(tiff.pixels_end, tiff.first_directories(content))) > len(content)
    except Exception:  # noqa: BLE001 (a directory can be unreadable in any number of ways)
        return True
