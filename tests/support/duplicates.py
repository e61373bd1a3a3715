"""Versions of generated pictures, and running duplicates jobs on them."""

import csv
import io

from PIL import ImageOps
from tests.support.shelf import collage, saved
from tests.support.stack import wait_for


def original(seed):
    return saved(collage(seed, (400, 300)), quality=92)


def smaller(seed, width=300):
    return saved(collage(seed, (400, 300)).resize((width, width * 3 // 4)), quality=70)


def mirrored(seed):
    return saved(ImageOps.mirror(collage(seed, (400, 300))).resize((360, 270)))


def table(content):
    text = content if isinstance(content, str) else b"".join(content).decode()
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def finished(system, job):
    path = f"/duplicates/{job['id']}"
    wait_for(lambda: system.api.get(path)["state"] != "running", 120)
    job = system.api.get(path)
    assert job["state"] == "done", job
    return job


def serve(host, **contents):
    """Put the files on a host, and return their URLs."""
    host.routes |= {f"/{name}.jpg": content for name, content in contents.items()}
    return host.urls(contents)
