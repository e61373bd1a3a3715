import random

import pillow_jxl  # noqa: F401 - it lets Pillow write JPEG XL
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from PIL.ExifTags import Base as Tag
from tests.support.shelf import collage, saved

from vitrail.vision.decode.photo_metadata import photo_metadata

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
  xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" exif:GPSLatitude="49,50.5N" photoshop:City="Lviv"
  photoshop:DateCreated="2019-07-01T08:00+03:00">
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Café &amp; cat</rdf:li></rdf:Alt></dc:title>
<dc:subject><rdf:Bag><rdf:li>кіт</rdf:li><rdf:li>summer</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()
FROM_XMP = {"title": "Café & cat", "keywords": ["кіт", "summer"]}
FROM_EXIF = {"date": "2021-03-04T05:06:07", "camera": "NIKON D750"}


def exif(taken="2021:03:04 05:06:07", **tags):
    block = Image.Exif()
    block.update(
        {Tag[name]: value for name, value in ({"Make": "NIKON CORP", "Model": "NIKON D750"} | tags).items()}
    )
    block[ExifTags.IFD.Exif] = {Tag.DateTimeOriginal: taken}
    block[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N",
        ExifTags.GPS.GPSLatitude: (49.0, 50.0, 30.0),
    }
    return block.tobytes()


def photo(kind="JPEG", **options):
    return saved(collage(1, (64, 48)), kind, **options)


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "HEIF", "PNG", "TIFF", "JXL"])
def test_every_format_gives_the_four_fields_and_no_location(kind):
    options = {"exif": exif(), "xmp": XMP}
    if kind == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    elif kind == "TIFF":
        options["exif"] = exif(XMLPacket=XMP)
    elif kind == "HEIF":
        import pillow_heif.HeifImagePlugin  # noqa: F401
    assert photo_metadata(photo(kind, **options)) == FROM_EXIF | FROM_XMP


def test_either_block_is_enough_and_a_cameras_filler_is_left_out():
    assert photo_metadata(photo(xmp=XMP)) == FROM_XMP | {"date": "2019-07-01T08:00:00"}
    windows = exif(XPTitle="Été\0".encode("utf-16-le"), XPKeywords="a; b\0".encode("utf-16-le"))
    assert photo_metadata(photo(exif=windows)) == FROM_EXIF | {"title": "Été", "keywords": ["a", "b"]}
    unset = exif(
        "0000:00:00 00:00:00", Make="OLYMPUS ", Model="E-M5\0 ", ImageDescription="OLYMPUS DIGITAL CAMERA "
    )
    assert photo_metadata(photo(exif=unset)) == {"camera": "OLYMPUS E-M5"}
    assert photo_metadata(photo()) == photo_metadata(b"") == {}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_metadata_never_raises():
    whole, seeded = photo(exif=exif(), xmp=XMP), random.Random(1)
    for _ in range(300):
        damaged = bytearray(whole)
        for _ in range(5):
            damaged[seeded.randrange(1000)] = seeded.randrange(256)
        assert photo_metadata(bytes(damaged)).keys() <= {*FROM_EXIF, *FROM_XMP}
