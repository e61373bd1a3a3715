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
