import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

FAMILIES = ("stripes", "dots", "blocks")
EACH = 6


def draw(family, seed):
    """Pictures of one family share their kind of pattern and nothing else, not even colors."""
    random = np.random.default_rng([FAMILIES.index(family), seed])
    image = Image.new("RGB", (360, 240), tuple(random.integers(150, 230, 3)))
    pen = ImageDraw.Draw(image)
    for _ in range({"stripes": 50, "dots": 260, "blocks": 14}[family]):
        x, y, color = random.integers(360), random.integers(240), tuple(random.integers(0, 170, 3))
        if family == "stripes":
            pen.rectangle((x, 0, x + random.integers(2, 6), 240), color)
        elif family == "dots":
            pen.circle((x, y), random.integers(3, 7), color)
        else:
            pen.rectangle((x - 45, y - 30, x + random.integers(20, 60), y + random.integers(15, 45)), color)
    return image


def encode(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


class Shop:
    """Pictures and their list on a loopback host. Two make an item, and dots-0 has a mirrored copy."""

    def __init__(self, host):
        self.host = host
        pictures = {f"{family}-{seed}": draw(family, seed) for family in FAMILIES for seed in range(EACH)}
        pictures["mirror"] = pictures["dots-0"].transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        self.names = list(pictures)
        host.routes |= {f"/{name}.jpg": encode(picture) for name, picture in pictures.items()}
        rows = [
            f"{self.url(name)},sku-{at // 2},{name.partition('-')[0]}" for at, name in enumerate(pictures)
        ]
        self.list = "\n".join(["image_url,sku,pattern", *rows])
        host.routes["/list.csv"] = self.list.encode()

    def url(self, name):
        return f"{self.host.url}/{name}.jpg"

    def unlisted(self, family):
        """A new picture of a family, in the form of Playwright's file inputs."""
        return {"name": "query.jpg", "mimeType": "image/jpeg", "buffer": encode(draw(family, 100))}

    def index(self, system, **fields):
        crawl = system.api.post("/crawls", {"text": self.list, "collection": "shop", **fields})
        assert system.wait_for_crawl(crawl["id"])["indexed"] == len(self.names)
        images = system.api.get("/images")["images"]
        self.crawl = crawl["id"]
        self.ids = {image["urls"][0].rpartition("/")[2].removesuffix(".jpg"): image["id"] for image in images}
        return self


@pytest.fixture
def shop(host):
    return Shop(host)


@pytest.fixture
def indexed(shop, system):
    return shop.index(system)
