import pytest

from vitrail.net.page_images import MAX_IMAGES, page_images

SITE = "https://site.example"


def found(html, charset=None):
    html = html.encode() if isinstance(html, str) else html
    return [url.removeprefix(SITE) for url in page_images(html, f"{SITE}/dir/page", charset)]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<img src="a.jpg"><IMG SRC=/b.jpg?x=1&amp;y=%2F><img src="a.jpg#2">',
            ["/dir/a.jpg", "/b.jpg?x=1&y=%2F"],
        ),
        ('<meta property="og:image" content="//cdn.example/a"><img src=/b>', ["https://cdn.example/a", "/b"]),
        ('<base href="/other/"><img src="a b.jpg">', ["/other/a%20b.jpg"]),
        ('<base href="http://["><img src="/a">', ["/a"]),
        ('<img src=/s srcset="/w_9,h_9/m 900w,/w_1,h_1/l 1200w , /s 90w">', ["/w_1,h_1/l"]),
        ('<img src=/s srcset="/s, /l 1.5x">', ["/l"]),
        ('<picture><source srcset="/l 800w"> <source srcset="/m 400w"><img src=/s></picture>', ["/l"]),
        ('<img src="/blank.gif" data-src="/real">', ["/real"]),
        ('<img srcset="data:image/gif;base64,AA" src="/real">', ["/real"]),
        ('<noscript><img src="/a"></noscript><!-- <img src="/b"> -->', ["/a"]),
        ('<img><img src><img src=""><img src="javascript:x"><img src="http://["><a href="/a.jpg">', []),
        ('<img src=/a><meta name="ROBOTS" content="follow, NoImageIndex">', []),
        ('<meta name=robots content="noindex"><img src=/a>', []),
        ('<meta name=robots content="max-image-preview: none"><img src=/a>', ["/a"]),
        ('<meta name=otherbot content="noindex"><img src=/a>', ["/a"]),
        ("", []),
    ],
)
def test_images_of_a_page(html, expected):
    assert found(html) == expected


def test_encodings():
    image = '<img src="/я">'
    assert found(image.encode("cp1251"), "windows-1251") == ["/%D1%8F"]
    assert found(f'<meta charset="windows-1251">{image}'.encode("cp1251")) == ["/%D1%8F"]
    assert found(f'<meta charset="windows-1251">{image}', "utf-8") == ["/%D1%8F"]
    assert found(image.encode("utf-16"), "utf-16") == ["/%D1%8F"]
    assert found(image, "nonsense") == ["/%D1%8F"]


def test_deep_nesting_ends_the_page():
    assert found("<div>" * 900 + "<img src=/a>" + "<div></x>" * 400_000 + "<img src=/b>") == ["/a"]
    assert (
        len(found("".join(f"<picture><source><source><img src=/{n}></picture>" for n in range(900)))) == 900
    )


def test_the_count_is_capped():
    assert len(found("".join(f"<img src=/{n}>" for n in range(MAX_IMAGES + 5)))) == MAX_IMAGES
