"""A kernel that `warm_up` misses would be compiled while somebody waits for a search."""

import json
import subprocess
import sys

from tests.web.pages.conftest import draw, encode

# In a process of its own, where no other test has loaded a kernel.
REQUESTS = """
import gc, io, json, sys
from numba.core.dispatcher import Dispatcher
from vitrail.settings import Settings
from vitrail_web.app import create_app, warm_up

def loaded():
    kernels = [one for one in gc.get_objects() if issubclass(type(one), Dispatcher)]
    return {f"{one.py_func.__module__}.{one.__name__}{types}" for one in kernels for types in one.signatures}

database_url, a, b = sys.argv[1:]
client = create_app(Settings(database_url=database_url)).test_client()
warm_up()
before = loaded()
upload = {"image": (io.BytesIO(sys.stdin.buffer.read()), "query.jpg")}
query = client.post("/api/v1/queries", data=upload).json["query"]
paths = [f"/images/{a}", f"/api/v1/queries/{query}/preview"]
for box in ("", "box=0.1,0.1,0.8,0.9"):
    for subject in (f"query={query}", f"id={a}"):
        paths += [f"/search?{subject}&mode={mode}&{box}" for mode in ("similar", "copies", "coefficients")]
    paths += [f"/compare?a={query}&b={b}&{box}", f"/compare?a={a}&b={b}&{box}"]
    for level in ("clusters", "regions", "areas"):
        paths += [f"/pictures/{query}/{level}.{kind}?{box}" for kind in ("png", "json")]
for kind in ("json", "csv", "png", "svg", "mask", "cutout", "skeleton"):
    paths.append(f"/api/v1/analysis?of={a}&download={kind}")
paths += [f"/explore?of={query}&level={level}" for level in ("clusters", "regions", "areas")]
failed = [path for path in paths if client.get(path).status_code != 200]
print(json.dumps([failed, sorted(loaded() - before)]))
"""


def test_no_request_needs_a_kernel_that_is_not_loaded(system, start_host):
    picture = draw("dots", 0)
    host = start_host({"/a": encode(picture), "/b": encode(picture.crop((30, 20, 330, 220)))})
    system.crawl([f"{host.url}/a", f"{host.url}/b"])
    ids = [str(image["id"]) for image in system.api.get("/images")["images"]]
    command = [sys.executable, "-c", REQUESTS, system.database_url, *ids]
    result = subprocess.run(command, input=encode(picture.rotate(8)), stdout=subprocess.PIPE, check=True)
    assert json.loads(result.stdout) == [[], []]
