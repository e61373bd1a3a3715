"""What a column's name says about its contents."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from vitrail.lists.cells import ends_like_image


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# These are searched for in the name's words, joined by spaces. Without \b they also match inside a word,
# as in "iiifthumburl".
_IMAGE = _any_of(
    r"imag img photo(?!graphe) picture \bpics?\b thumb \bjpe?g\b \bpng\b \bposter\b \bcover\b bild foto "
    r"immagin afbeelding zdjęci фото зображ изображ картин 图片 圖片 画像 写真 이미지 사진"
)
_LINK = _any_of(r"url \buris?\b links?\b \bsrc\b \bhref\b \bloc\b ссылк посилан 链接")
_OTHER = _any_of(
    r"licen[cs]e rights author creator photographer \bartist\b \bowner\b \buser\b profile avatar logo "
    r"\bicon landing pages?\b permalink website wikidata video audio caption description \bbody\b "
    r"\btext\b \btitle\b \balt\b \bnotes?\b credit"
)
_LESSER = _any_of(
    r"thumb small tiny preview square \blow\b additional \bother\b \bextra\b alternat secondary variant "
    r"gallery lifestyle swatch \bmask"
)
_BETTER = _any_of(r"large \bfull \bhigh\b \bcoco\b")
_BEST = _any_of(r"\borig \bmain\b primary \bbase\b featured")
_ABSENT = _any_of(r"\bno\b \bnot\b missing \bbad\b invalid broken")


class Name(NamedTuple):
    image_words: int
    link: bool
    other: bool
    """It names something else that has a URL, such as a license or an author."""
    rank: int
    """Among image columns: below 0 for thumbnails and extras, above 0 for originals."""
    heads_urls: bool
    """It could stand above a column of image URLs, and is no value in one."""


@lru_cache(maxsize=4096)
def read_name(name: str) -> Name:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    words = " ".join(re.findall(r"[^\W\d_]+", spaced.lower()))
    image_words, link = len(_IMAGE.findall(words)), bool(_LINK.search(words))
    rank = -1 if _LESSER.search(words) else 2 if _BEST.search(words) else 1 if _BETTER.search(words) else 0
    heads_urls = (link or image_words > 0) and not _ABSENT.search(words) and not looks_like_path(name)
    return Name(image_words, link, bool(_OTHER.search(words)), rank, heads_urls)


def looks_like_path(text: str) -> bool:
    return bool(re.search(r"^/|:/|\w\.\w++/", text) or ends_like_image(text))


def comparable(name: str) -> str:
    """The name without what people spell differently: case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())
