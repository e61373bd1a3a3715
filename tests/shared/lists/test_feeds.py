import json

import pytest
from tests.support.lists import PAGE, A, B, C, read, read_until_broken, refusal, urls

SITEMAP = f"""
<?xml version="1.0" encoding="UTF-8"?><?xml-stylesheet href="a.xsl"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
<url><loc>{PAGE}</loc>
  <image:image><image:loc>{A}?w=1&amp;h=2</image:loc><image:title><![CDATA[Café]]></image:title></image:image>
  <image:image><image:loc> {B} </image:loc></image:image></url>
<url><loc>{PAGE}2</loc></url>
</urlset>"""


def test_an_image_sitemap():
    reading = read(SITEMAP)
    rows = list(reading.rows)
    assert (reading.format, reading.column, reading.candidates) == ("sitemap", "image.loc", ["loc"])
    assert [(row.line, row.text) for row in rows] == [(1, f"{A}?w=1&h=2"), (1, B), (2, "")]
    assert rows[0].metadata == {"loc": PAGE, "image": {"title": "Café"}}
    assert urls(SITEMAP, column="loc") == [PAGE, f"{PAGE}2"]


@pytest.mark.parametrize("encoding", ["windows-1251", "Shift_JIS", "UTF-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(encoding):
    text = SITEMAP.lstrip().replace("UTF-8", encoding).replace("Café", "Стол").replace(B, f"{B}?я")
    first, second, _ = read(text.encode(encoding)).rows
    assert (first.metadata["image"], second.url.wire) == ({"title": "Стол"}, f"{B}?%D1%8F")


def test_a_product_feed():
    feed = f"""<rss xmlns:g="urn:g"><channel><link>{PAGE}</link><item><g:id>001</g:id><link>{PAGE}</link>
    <g:image_link>{A}</g:image_link><g:additional_image_link>{B}</g:additional_image_link>
    <g:additional_image_link>{C}</g:additional_image_link></item></channel></rss>"""
    assert [(row.text, row.item) for row in read(feed, id_column="id").rows] == [(A, "001")]
    assert urls(feed, column="image_link,additional_image_link") == [A, B, C]


@pytest.mark.parametrize("page", [PAGE, "https://wiki.example/File:A.jpg?page="])
def test_a_sitemaps_images_may_follow_any_number_of_pages(page):
    pages = "".join(f"<url><loc>{page}{number}</loc></url>" for number in range(1200))
    text = SITEMAP.replace("<url>", f"{pages}<url>", 1)
    for column in (None, "image:loc", "image:image.image:loc"):
        assert list(filter(None, urls(text, column=column))) == [f"{A}?w=1&h=2", B]
    assert urls(f"<urlset>{pages}</urlset>")[-1] == f"{page}1199"


@pytest.mark.parametrize(
    "image", [f"<g:image_link>{A}</g:image_link>", f"<picture>{A}</picture>", f'<enclosure url="{A}"/>']
)
def test_a_feeds_images_may_follow_any_number_of_items(image):
    items = "".join(f"<item><link>{PAGE}{number}</link></item>" for number in range(1200))
    assert list(filter(None, urls(f"<rss>{items}<item>{image}</item></rss>"))) == [A]


@pytest.mark.parametrize(
    "feed",
    [
        f"<rss><item><g:id>1</g:id><g:lifestyle_image_link>{B}</g:lifestyle_image_link>"
        f"<g:image_link>{A}</g:image_link></item></rss>",
        f"id\tlifestyle_image_link\timage_link\tads_image_link\n1\t{B}\t{A}\t{C}\n",
        f"g:id,g:lifestyle_image_link,g:image_link\n1,{B},{A}\n",
    ],
    ids=["xml", "tsv", "csv"],
)
def test_a_merchant_feeds_main_image_and_its_prefixed_names(feed):
    assert urls(feed) == urls(feed, column="g:image_link") == urls(feed, column="image_link") == [A]
    assert urls(feed, column="g:image_link, g:lifestyle_image_link") == [A, B]
    assert [row.item for row in read(feed, id_column="g:id").rows] == ["1"]


def test_iiif_manifests_give_what_is_painted_on_their_canvases():
    def image(url):
        return {"id": url, "type": "Image", "service": [{"id": f"{PAGE}/service"}]}

    small = [image(f"{PAGE}/full/80,/0/default.jpg")]
    bodies = [image(A), {"type": "Choice", "items": [image(B), image(C)]}, {"id": PAGE, "type": "Sound"}]
    canvases = [
        {"id": PAGE, "type": "Canvas", "thumbnail": small, "items": [{"items": [{"body": body}]}]}
        for body in bodies
    ]
    context = "http://iiif.io/api/presentation/{}/context.json"
    third = {"@context": context.format(3), "thumbnail": small * 3, "items": canvases}
    old = {"@type": "sc:Canvas", "thumbnail": B, "images": [{"resource": {"@id": PAGE}}]}
    second = {"@context": context.format(2), "sequences": [{"canvases": [old]}]}

    assert urls(json.dumps(third)) == urls(json.dumps(third, indent=1).replace("/", "\\/")) == [A, B, C, None]
    assert urls(json.dumps(third), column="thumbnail.id") == [small[0]["id"]] * 3
    assert urls(json.dumps(second)) == [PAGE]


def test_a_sitemap_index_names_its_sitemaps():
    error = refusal("<sitemapindex><sitemap><loc>https://a.example/1.xml</loc></sitemap></sitemapindex>")
    assert error.code == "sitemap_index"
    assert "https://a.example/1.xml" in error.message


def test_a_cut_sitemap():
    rows, error = read_until_broken(SITEMAP[:-25])
    assert len(rows) == 2
    assert "after entry 1" in error.message


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('<!DOCTYPE urlset [<!ENTITY a "b">]><urlset><url><loc>&a;</loc></url></urlset>', "unreadable_list"),
        ('<?xml version="1.0"?><notes/>', "unreadable_list"),
        ("<urlset>" + "<a>" * 100, "too_deep"),
        ("<urlset><url>" + "x" * 5_000_000, "record_too_long"),
    ],
    ids=["entity", "other", "deep", "long"],
)
def test_refusals(text, code):
    assert refusal(text).code == code
