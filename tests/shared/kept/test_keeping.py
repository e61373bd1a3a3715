"""Crawls that keep their images."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from tests.support.hosts import in_turn, status
from tests.support.shelf import collage, saved
from tests.support.stack import wait_for

from vitrail.errors import InputError
from vitrail.vision.decode.copying import ORIGINAL, copy_of, sized

PHOTO = saved(collage(1, (600, 400)))


def opened(content):
    return Image.open(io.BytesIO(content))


def kept(system):
    """The content of each kept file, by image id."""
    rows = system.sql("SELECT image_id, name FROM kept_images ORDER BY 1")
    return {image_id: (system.data.images / name).read_bytes() for image_id, name in rows}


def files(folder):
    return [path for path in folder.glob("*/*") if path.is_file()]


@pytest.fixture(autouse=True)
def _empty_storage(request):
    if "system" in request.fixturenames:
        for path in files(request.getfixturevalue("system").data.images):
            path.unlink()


def turned(kind):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a camera"
    return saved(collage(1, (600, 400)).transpose(Image.Transpose.ROTATE_90), kind, exif=exif)


@pytest.mark.parametrize(
    "content",
    [PHOTO, turned("JPEG"), turned("PNG"), saved(collage(1, (600, 400)).convert("CMYK"))],
    ids=["bare", "turned", "png", "cmyk"],
)
@pytest.mark.parametrize(("size", "expected"), [(256, (384, 256)), (97, (146, 97)), (1000, (600, 400))])
def test_a_copy_is_upright_rgb_without_metadata_and_never_enlarged(content, size, expected):
    copy = opened(copy_of(content, size).content)
    assert (copy.format, copy.mode, copy.size, dict(copy.getexif())) == ("JPEG", "RGB", expected, {})
    assert sized(600, 400, size) == expected
    wanted = collage(1, (600, 400)).resize(expected, Image.Resampling.LANCZOS)
    assert np.abs(np.asarray(copy, float) - np.asarray(wanted)).mean() < 8
    assert copy_of(content, ORIGINAL).content == content


def test_one_download_gives_the_same_keys_and_a_copy(system, host):
    host.routes |= {"/a.jpg": PHOTO, "/b.jpg": PHOTO}
    urls = [f"{host.url}/a.jpg", f"{host.url}/b.jpg"]
    keys = "SELECT key::text, jpeg::text FROM search_keys JOIN thumbnails USING (image_id)"
    system.crawl(urls)
    without = system.sql(keys)
    system.empty()
    host.asked.clear()

    crawl = system.crawl(urls, keep_images=256)
    assert (crawl["indexed"], crawl["keep_images"], sorted(host.paths)) == (2, 256, ["/a.jpg", "/b.jpg"])
    assert system.sql(keys) == without
    assert [opened(content).size for content in kept(system).values()] == [(384, 256)]
    wait_for(lambda: len(files(system.data.images)) == 1)


def test_an_indexed_url_is_fetched_again_only_for_a_larger_copy(system, host):
    host.routes["/a.jpg"] = lambda handler: handler.answer(
        *((304, b"") if "If-None-Match" in handler.headers else (200, PHOTO)), {"ETag": "1"}
    )
    requests = []
    for size in (None, 256, 256, 128, "original", 512):
        assert system.crawl([f"{host.url}/a.jpg"], keep_images=size)["indexed"] == 1
        requests.append(len(host.paths))
    assert requests == [1, 2, 2, 2, 3, 3]
    [(image_id, content)] = kept(system).items()
    assert content == PHOTO
    wait_for(lambda: len(files(system.data.images)) == 1)

    system.api.delete(f"/images/{image_id}")
    wait_for(lambda: not files(system.data.images))


def test_a_url_that_has_changed_or_gone_fails_and_keeps_its_image(system, host):
    other = status(200, body=saved(collage(2)))
    host.routes["/changed.jpg"] = in_turn(status(200, body=PHOTO), other)
    host.routes["/gone.jpg"] = in_turn(status(200, body=saved(collage(3))), status(404))
    urls = [f"{host.url}/changed.jpg", f"{host.url}/gone.jpg"]
    system.crawl(urls)
    before = system.sql("SELECT id, digest::text FROM images ORDER BY 1")

    crawl = system.crawl(urls, keep_images=64)
    assert [row["cause"] for row in system.api.get(f"/crawls/{crawl['id']}/rows")["rows"]] == [
        "changed",
        "http_404",
    ]
    assert (system.sql("SELECT id, digest::text FROM images ORDER BY 1"), kept(system)) == (before, {})
    wait_for(lambda: not files(system.data.images))

    assert system.crawl(urls[:1], keep_images=64, refresh=True)["indexed"] == 1
    assert [opened(content).size for content in kept(system).values()] == [(85, 64)]


def test_pages_show_the_copy_and_lost_files_are_fetched_again(system, host):
    host.routes |= {f"/{seed}.jpg": saved(collage(seed, (900, 600))) for seed in range(3)}
    system.crawl(host.urls(range(3)), keep_images=512)
    image_id = min(kept(system))

    def shown():
        return opened(b"".join(system.api.download(f"/images/{image_id}/picture"))).height

    assert shown() == 512
    for path in files(system.data.images):
        path.write_bytes(b"")  # As a power cut may leave it.
    assert shown() < 256
    wait_for(lambda: system.sql("SELECT count(*) FROM kept_images WHERE lost") == [(3,)])
    system.crawl(host.urls(range(3)), keep_images=512)
    assert (shown(), len(host.paths)) == (512, 6)


def test_workers_fetch_nothing_until_they_see_the_web_servers_storage(system, host, tmp_path):
    wait_for(lambda: not system.sql("TABLE crawl_sessions"))  # Each looks at the storage once.
    crawl = system.api.post("/crawls", {"keep_images": 64, "more": True})
    shutil.move(system.data.images, tmp_path / "away")
    system.api.post(f"/crawls/{crawl['id']}/lists", {"urls": host.urls([1])})
    system.api.post(f"/crawls/{crawl['id']}/close", {})
    wait_for(lambda: "the same VITRAIL_STORAGE" in str(system.api.get("/workers")))
    assert host.paths == []
    shutil.move(tmp_path / "away", system.data.images)
    assert (system.wait_for_crawl(crawl["id"])["indexed"], len(kept(system))) == (1, 1)
    system.sql("UPDATE workers SET trouble = NULL, trouble_until = NULL")


@pytest.mark.parametrize("size", [0, 5, "big", 10**9, True, "２５６"])  # noqa: RUF001
def test_a_size_that_makes_no_sense_is_refused(system, size):
    with pytest.raises(InputError, match="shorter side in pixels"):
        system.api.post("/crawls", {"keep_images": size, "more": True})
