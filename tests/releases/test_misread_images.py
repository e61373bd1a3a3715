"""Images that release 0.1.0 misread are put right when they come again."""

import hashlib

import pytest
from PIL import Image
from tests.support.crawls import counts, rows
from tests.support.duplicates import finished
from tests.support.hosts import jpeg, status
from tests.support.image_files import animation, camera_raw, cutout, flattened, logo
from tests.support.scenes import encoded, scene
from tests.support.stack import wait_for

from vitrail.vision.decode import thumbnail_picture

PHOTO = scene(3).point(lambda level: min(level, 240))
BLACK = Image.new("RGB", PHOTO.size)
# For each name: the file, and one that today reads as that file did then.
MISREAD = {
    "logo.png": (encoded(logo(0), "PNG"), encoded(flattened(logo(0), "white"), "PNG")),
    "fade.gif": (animation([BLACK, scene(1)]), encoded(BLACK, "GIF")),
    "shot.dng": (camera_raw(scene(2)), encoded(scene(2).resize((160, 120)), "TIFF")),
}
INCOMPLETE = {
    "cutout.png": (encoded(cutout(4), "PNG"), encoded(flattened(cutout(4), "white").convert("RGBA"), "PNG")),
    "moving.gif": (animation([scene(5), scene(6)]), encoded(scene(5), "GIF")),
}
RIGHT = {"photo.jpg": (jpeg(1),) * 2, "photo.png": (encoded(PHOTO, "PNG"),) * 2}
FILES = MISREAD | INCOMPLETE | RIGHT


def with_etag(content):
    def route(handler):
        unchanged = handler.headers.get("If-None-Match") == '"1"'
        handler.answer(304 if unchanged else 200, b"" if unchanged else content, {"ETag": '"1"'})

    return route


def as_the_release_left_it(system):
    for content, reading in FILES.values():
        real, read = (hashlib.sha256(one).hexdigest() for one in (content, reading))
        system.sql(rf"UPDATE images SET digest = '\x{real}', frames = NULL WHERE digest = '\x{read}'")
    system.sql("INSERT INTO doubtful_images SELECT id FROM images WHERE format <> 'jpeg'")


def ids(system, crawl):
    return {row["url"].rpartition("/")[2]: row["image_id"] for row in rows(system, crawl)}


def best_match(system, host, name):
    (found, *_) = system.api.post("/search", {"url": f"{host.url}/{name}"})["results"]
    return found["id"], round(found["score"], 2)


@pytest.fixture
def released(system, host):
    """The crawl, and its URLs."""
    host.routes |= {f"/{name}": with_etag(reading) for name, (_, reading) in FILES.items()}
    urls = [f"{host.url}/{name}" for name in FILES]
    crawl = system.crawl(urls)
    as_the_release_left_it(system)
    host.routes |= {f"/{name}": with_etag(content) for name, (content, _) in FILES.items()}
    host.asked.clear()
    return crawl, urls


@pytest.mark.parametrize("refresh", [False, True])
def test_misread_images_are_replaced_and_the_others_keep_their_ids(system, host, released, refresh):
    first, urls = released
    before = ids(system, first)

    again = system.crawl(urls, refresh=refresh, collection="other")

    after = ids(system, again)
    assert counts(again) == (7, 0, 7, 0, 0)
    assert ids(system, first) == after
    assert {name for name in FILES if after[name] != before[name]} == set(MISREAD)
    assert {one.path[1:] for one in host.asked if "If-None-Match" not in one.headers} - {"robots.txt"} == {
        *MISREAD,
        *INCOMPLETE,
    }
    assert all(best_match(system, host, name) == (after[name], 1) for name in FILES)
    assert system.sql("SELECT count(*), sum(frames) FROM images") == [(7, 7)]
    [(thumbnail,)] = system.sql(f"SELECT jpeg FROM thumbnails WHERE image_id = {after['cutout.png']}")
    assert thumbnail_picture(bytes(thumbnail)).alpha is not None

    host.asked.clear()
    assert counts(system.crawl(urls)) == (7, 0, 7, 0, 0)
    assert host.paths == []


def test_the_same_file_from_elsewhere_corrects_it_and_stays_an_example(system, host, released):
    before = ids(system, released[0])
    for name, image in (("logos", "logo.png"), ("photos", "photo.jpg")):
        system.api.post("/classes/examples", {"collection": "default", "name": name, "id": before[image]})
    host.routes["/mirror.png"] = MISREAD["logo.png"][0]

    (new_id,) = ids(system, system.crawl([f"{host.url}/mirror.png"])).values()

    assert ids(system, released[0]) == before | {"logo.png": new_id} != before
    wait_for(lambda: not system.api.get("/classes", {"collection": "default"})["updating"])
    assert {new_id, before["photo.jpg"]} == {
        image_id
        for (image_id,) in system.sql("SELECT image_id FROM class_members WHERE taught_at IS NOT NULL")
    }
    assert [one["examples"] for one in system.api.get("/classes", {"collection": "default"})["classes"]] == [
        1,
        1,
    ]


def test_duplicates_are_judged_anew_after_a_correction(system, host, released):
    def copies():
        job = system.api.post("/duplicates", {"collection": "default", "level": "thorough"})
        return finished(system, job)["copies"]

    host.routes["/black.jpg"] = encoded(flattened(cutout(4), "black").resize((400, 300)), quality=90)
    host.routes["/export.jpg"] = encoded(scene(2).resize((360, 270)), quality=90)
    added = ids(system, system.crawl([f"{host.url}/black.jpg", f"{host.url}/export.jpg"]))
    copies()

    kept = ids(system, system.crawl(released[1]))

    assert copies() == 2
    assert set(system.sql("SELECT image_id, duplicate_of FROM duplicate_members WHERE duplicate_of > 0")) == {
        (added["black.jpg"], kept["cutout.png"]),
        (added["export.jpg"], kept["shot.dng"]),
    }


def test_adding_again_loses_nothing_if_the_url_has_gone_or_changed(system, host, released):
    before = ids(system, released[0])
    host.routes |= {"/logo.png": status(404), "/fade.gif": jpeg(9)}

    again = system.crawl([f"{host.url}/logo.png", f"{host.url}/fade.gif"])

    assert counts(again) == (2, 0, 2, 0, 0)
    assert ids(system, again).items() <= before.items()


def test_an_unchanged_local_file_is_sent_again(system, tmp_path):
    (path := tmp_path / "shot.dng").write_bytes(MISREAD["shot.dng"][0])
    system.cli("add", path, "--wait").check_returncode()
    system.sql("UPDATE images SET width = 160, height = 120, format = 'tiff', frames = NULL")
    as_the_release_left_it(system)

    system.cli("add", path, "--wait").check_returncode()

    assert system.sql("SELECT width, height, format FROM images") == [(480, 360, "dng")]
