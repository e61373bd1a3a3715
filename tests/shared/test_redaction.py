import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrail.redaction import hide_passwords, hide_passwords_and_signatures, source_name

STARTS = ["https://", "//", "", "http:/", "https//", "http:\\\\", "ftp://", "see ", "link=", "http:\\/\\/"]


@given(st.sampled_from(STARTS), st.text("ab1:%@!?#", max_size=8), st.text("ab1:%@", max_size=8))
def test_a_password_is_hidden_however_the_url_starts(start, before, after):
    hidden = hide_passwords(f"{start}ann:x{before}secret{after}secret@a.test/b@2x.png")
    assert hidden == f"{start}ann:***@a.test/b@2x.png"
    assert hide_passwords(hidden) == hidden


@pytest.mark.parametrize("password", ["12/secret", "p@ss/secret", "12.secret#", "a secret", "12?secret"])
def test_a_password_may_look_like_a_port_or_a_host(password):
    assert hide_passwords(f"https://ann:{password}@a.test/1.jpg") == "https://ann:***@a.test/1.jpg"


def test_a_name_that_was_cut_inside_the_password_loses_it():
    assert hide_passwords("https://ann:secr and 2 more") == "https://ann:*** and 2 more"
    assert source_name("https://ann:12?34@a.test/list.csv?sig=1") == "https://ann:***@a.test/list.csv"


@pytest.mark.parametrize(
    "text",
    [
        "http://a.test:81/b@2x.png?w=200&s=80&v=1699999999&author=ann&design=blue",
        "http://a.test:81",
        "http://[::1]:81/b@2x",
        "http://a.test:81, or b@c.test",
        "https://a.test/get?id=0123456789abcdef0123456789&file=summer_2023_catalog_12.jpg",
        "src:https://a.test/@ann/1.jpg",
        "https://a.test/Why%3F.jpg",
        "mailto:ann@a.test at 10:30@home",
        "file:///home/ann/a:b@2x.png",
    ],
)
def test_other_text_stays(text):
    assert hide_passwords_and_signatures(text) == text


@pytest.mark.parametrize(
    "piece", ["//", "a:", "//a:", "=a:", "?a", "?a=1", "&sig", "%2F%2F", "%3F", "@", "/s--"]
)
def test_long_repeats_take_no_quadratic_time(piece):
    assert hide_passwords_and_signatures(f"@:: {piece * 50_000}")
