"""A photo's date, camera, title and keywords, from its EXIF and XMP. Nothing else is read, so no location."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from lxml import etree
from PIL import ExifTags, Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from pillow_heif.as_plugin import HeifImageFile

from vitrail.tables import storable_text
from vitrail.vision.decode.formats import recognize

FIELDS = ("date", "camera", "title", "keywords")

_LONGEST_TEXT, _MOST_KEYWORDS, _LARGEST_XMP = 1000, 200, 2**20
_HEADER_READERS: dict[str, Callable[[io.BytesIO], Image.Image]] = {
    "jpeg": JpegImageFile,
    "png": PngImageFile,
    "avif": AvifImageFile,
    "heic": HeifImageFile,
}
_TIFF_HEADER = re.compile(rb"\A(II|MM)..|II\*\0(?=\x08\0\0\0)|MM\0\*(?=\0\0\0\x08)", re.DOTALL)
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
_DATE = re.compile(r"(\d{4})[:/-](\d\d)[:/-](\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?", re.ASCII)
# What cameras write in place of a title.
_NO_TITLE = re.compile(r"(?i).*digital camera|sony dsc|default|dcim[\\/].*|.*\bcamera pictures?")


def photo_metadata(content: bytes) -> dict[str, Any]:
    """Damaged metadata is no reason to refuse a file, so what cannot be read is left out."""
    tags: dict[int, Any] = {}
    packet = None
    with suppress(Exception):
        exif, packet = _blocks(content)
        tags |= exif
        tags |= exif.get_ifd(ExifTags.IFD.Exif)
    xmp: dict[str, list[str]] = {}
    with suppress(etree.LxmlError, ValueError):
        xmp = _properties(packet or content)

    def texts(*places: Tag | str) -> list[str]:
        found = (xmp.get(place, []) if isinstance(place, str) else [_text(place, tags)] for place in places)
        cleaned = (
            storable_text(text.partition("\0")[0].strip()[:_LONGEST_TEXT]) for of in found for text in of
        )
        return [text for text in cleaned if text]

    dates = texts(
        *(Tag.DateTimeOriginal, "exif:DateTimeOriginal", "photoshop:DateCreated"),
        *(Tag.DateTimeDigitized, "xmp:CreateDate", Tag.DateTime),
    )
    titles = texts("dc:title", Tag.XPTitle, Tag.ImageDescription)
    keywords = texts("dc:subject") or [
        word.strip() for words in texts(Tag.XPKeywords) for word in words.split(";") if word.strip()
    ]
    found = {
        "date": next(filter(None, map(_iso_date, dates)), None),
        "camera": _camera([*texts(Tag.Make, "tiff:Make"), ""][0], [*texts(Tag.Model, "tiff:Model"), ""][0]),
        "title": next((title for title in titles if _is_title(title)), None),
        "keywords": list(dict.fromkeys(keywords))[:_MOST_KEYWORDS],
    }
    return {name: value for name, value in found.items() if value}


def _blocks(content: bytes) -> tuple[Image.Exif, bytes | None]:
    """The EXIF, and the XMP where it may be compressed. No pixels are decoded."""
    kind, exif = recognize(content), Image.Exif()
    info: dict[Any, Any] = {}
    if kind in _HEADER_READERS:
        with suppress(Exception):
            info = _HEADER_READERS[kind](io.BytesIO(content)).info
    # The others are a TIFF under another mark, or hold one in a chunk, a box or a preview.
    if "exif" not in info and kind not in ("jpeg", "gif") and (start := _TIFF_HEADER.search(content)):
        mark = b"II*\0" if start[0].startswith(b"II") else b"MM\0*"
        info["exif"] = mark + content[start.end() :]
    with suppress(Exception):
        exif.load(info["exif"])
    return exif, info.get("xmp")


def _properties(content: bytes) -> dict[str, list[str]]:
    """The values of the XMP packet's own properties, by names such as `dc:title`."""
    start = content.find(b"<rdf:RDF")
    end = content.find(b"</rdf:RDF>", start, start + _LARGEST_XMP)
    if min(start, end) < 0:
        return {}
    # Prefixes may be declared further out, so the usual ones are declared around it.
    usual = " ".join(f'xmlns:{prefix}="{url}"' for prefix, url in {**_NAMESPACES, "rdf": _RDF[1:-1]}.items())
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root = etree.fromstring(
        f"<packet {usual}>".encode() + content[start:end] + b"</rdf:RDF></packet>", parser
    )
    found: dict[str, list[str]] = {}
    for description in root.iterfind(f"{_RDF}RDF/{_RDF}Description"):
        values = [(name, [text]) for name, text in description.items()]
        values += [
            (child.tag, [one.text or "" for one in list(child.iter(f"{_RDF}li")) or [child]])
            for child in description.iterchildren(etree.Element)
        ]
        for prefix, url in _NAMESPACES.items():
            found |= {name.replace(f"{{{url}}}", f"{prefix}:"): texts for name, texts in values}
    return found


def _text(tag: Tag, tags: dict[int, Any]) -> str:
    value = tags.get(tag)
    if isinstance(value, bytes):
        return value.decode("utf-16-le" if tag in (Tag.XPTitle, Tag.XPKeywords) else "utf-8", "ignore")
    if not isinstance(value, str):
        return ""
    with suppress(UnicodeError):  # Pillow reads Latin-1, but most programs write UTF-8.
        return value.encode("latin-1").decode()
    return value


def _iso_date(text: str) -> str | None:
    """The time on the camera's clock. Its zone would hint at the location."""
    if parts := _DATE.match(text):
        with suppress(ValueError):  # A camera whose clock was never set writes zeros.
            moment = datetime.fromisoformat(f"{'-'.join(parts.groups()[:3])}T{parts[4] or '00:00'}")
            return moment.isoformat() if parts[4] else moment.date().isoformat()
    return None


def _camera(maker: str, model: str) -> str:
    """Many models repeat the maker, as `NIKON D750` by `NIKON CORPORATION` does."""
    return (
        model if set(maker.lower().split()) & set(model.lower().split()[:1]) else f"{maker} {model}".strip()
    )


def _is_title(text: str) -> bool:
    # Microscopes and other programs keep their settings there, which may include a position.
    return not (_NO_TITLE.fullmatch(text) or re.search(r"^[<{]|\w=|\n", text))
