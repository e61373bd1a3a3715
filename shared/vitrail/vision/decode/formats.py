"""What a file is, judged by how its content begins. This module loads no decoder."""

import re

from vitrail.errors import InputError

SUPPORTED = "JPEG, PNG, GIF, WebP, AVIF, HEIC, JPEG XL, TIFF, BMP, ICO and camera RAW"

RAW_BY_MAKER = {
    "nikon": "nef",
    "sony": "arw",
    "pentax": "pef",
    "ricoh": "pef",
    "samsung": "srw",
    "hasselblad": "3fr",
    "seiko epson": "erf",
    "kodak": "dcr",
    "mamiya": "mef",
    "leaf": "mos",
}
"""RAW formats that begin as any TIFF does. Only their directories tell them apart."""
OTHER_RAW = "tiffep"
RAW_FORMATS = frozenset(
    {"dng", "cr2", "cr3", "crw", "raf", "orf", "rw2", "mrw", "iiq", OTHER_RAW, *RAW_BY_MAKER.values()}
)
FORMATS = ("jpeg", "png", "webp", "avif", "heic", "jxl", "gif", "tiff", "bmp", "ico", *sorted(RAW_FORMATS))
SUFFIXES = (
    *(name for name in FORMATS if name != OTHER_RAW),
    "jpg",
    "jfif",
    "heif",
    "tif",
    "nrw",
    "sr2",
    "rwl",
)
"""The usual endings of such files, for where there is only a name to go by."""

_MOST_BYTES_A_STILL_PIXEL = {"gif": 0.0, "tiff": 0.0, "png": 3.0, "webp": 0.6, "avif": 0.6, "heic": 0.6}
_HEAD_BYTES = 4096
_READABLE = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n\x1a\n)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<cr2>II\*\0....CR\x02)|(?P<iiq>II\*\0....IIII)|(?P<tiff>II[*+]\0|MM\0\*)"
    rb"|(?P<bmp>BM.{12}[\x0c-\x7c]\0\0\0)|(?P<jxl>\xff\x0a|\0\0\0\x0cJXL )|(?P<ico>\0\0\x01\0[^\0]\0)"
    rb"|(?P<cr3>....ftypcrx )|(?P<crw>II....HEAPCCDR)|(?P<raf>FUJIFILMCCD)|(?P<orf>IIR[OS]|MMOR)"
    rb"|(?P<rw2>IIU\0)|(?P<mrw>\0MRM)",
    re.DOTALL,
)
_UNSUPPORTED = {
    "SVG": rb"(\xef\xbb\xbf)?\s*(<\?.*?\?>\s*|<!--.*?-->\s*)*+<(!(?i:doctype) )?svg",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "PDF": rb"%PDF-",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Photoshop": rb"8BPS",
    "Netpbm": rb"P[1-7]\s+[#\d]",
    "OpenEXR": rb"v/1\x01",
    "Big-endian BigTIFF": rb"MM\0\+",
    "DICOM": rb".{128}DICM",
    "Sigma X3F": rb"FOVb",
    "Video": rb"....ftyp|\x1aE\xdf\xa3|RIFF....AVI ",
}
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


def may_have_frames(format_name: str, size: int, pixels: int) -> bool:
    """For a file whose frames were not counted: whether it has room for several."""
    return size > _MOST_BYTES_A_STILL_PIXEL.get(format_name, float("inf")) * pixels
