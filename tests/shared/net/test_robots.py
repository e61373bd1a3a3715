import pytest

from vitrail.net.robots import Rules, product_token
from vitrail.net.urls import parse_url


def allows(body, path="/b"):
    return Rules.parse(body, "vitrail").allow(parse_url(f"http://a.example{path}"))


@pytest.mark.parametrize("name", ["Vitrail", "vitrail/0.1", "VITRAIL (images)", "Vitrail*", "Vitrail# us"])
def test_a_group_for_our_token_is_ours(name):
    assert not allows(f"User-agent: *\nAllow: /\n\nUser-agent: other\nUser-agent: {name}\nDisallow: /")
    assert allows(f"User-agent: *\nDisallow: /\n\nuser-agent : {name}\nDisallow:")


@pytest.mark.parametrize(
    "name", ["Vi", "VitrailBot", "Vitrail-News", "MyVitrail", "us", "Mozilla", "*bot", ""]
)
def test_any_other_group_is_not(name):
    assert allows(f"User-agent: {name}\nDisallow: /")
    assert not allows(f"User-agent: {name}\nAllow: /\nUser-agent: * # all\nDisallow: /")


@pytest.mark.parametrize("path", ["/a/../b", "/./b", "/a/%2E%2e/b", "/../../b", "/%62"])
def test_no_spelling_of_a_path_slips_past(path):
    assert not allows("User-agent: *\nDisallow: /b", path)


@pytest.mark.parametrize(
    ("user_agent", "token"),
    [
        ("Vitrail/0.1 (self-hosted image search)", "vitrail"),
        ("Museum-Bot(+https://museum.example)", "museum-bot"),
        ("Mozilla/5.0 (compatible; Vitrail/0.1; +https://museum.example)", "vitrail"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Museum/2)", "museum"),
        ("Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0", "vitrail"),
    ],
)
def test_our_name(user_agent, token):
    assert product_token(user_agent) == token
