"""Each fault strikes a crawl in flight. Nobody steps in, and nothing is lost or stored twice."""

import os
import signal
import time
from contextlib import closing, suppress

import pytest
from tests.support.crawls import counts, rows
from tests.support.hosts import jpeg
from tests.support.stack import Stack, wait_for

from vitrail import broker
from vitrail.errors import UnavailableError

URLS = 240

# No real file is known to crash or hang a decoder, so the workers of this stack get one that obliges.
SABOTAGE = """
import os, signal, sys, time

if {"worker", "vitrail_worker.crawl.isolation"} & set(sys.orig_argv):
    from vitrail.vision import decode as module

    def decode(image, real=module.decode, **options):
        if isinstance(image, bytes) and image.endswith(b"crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        if isinstance(image, bytes) and image.endswith(b"hang"):
            time.sleep(600)
        picture = real(image, **options)
        if isinstance(image, bytes) and image.endswith(b"unstorable"):
            return module.Picture(picture.rgb, 2**40, 1, "jpeg")
        return picture

    module.decode = decode
"""


@pytest.fixture(scope="module")
def hasty_stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "sitecustomize.py").write_text(SABOTAGE)
    seconds = {"LEASE": 3, "RETRY": 0.1, "FETCH": 2, "DESCRIBE": 3}
    env = {f"VITRAIL_{name}_SECONDS": value for name, value in seconds.items()}
    with closing(Stack(folder, env=env | {"PYTHONPATH": folder})) as stack:
        yield stack.start()


@pytest.fixture
def stack(hasty_stack):
    with hasty_stack.lent_to_one_test():
        yield hasty_stack


def finished(stack, crawl):
    def poll():
        with suppress(UnavailableError):
            return stack.wait_for_crawl(crawl["id"])

    return wait_for(poll)


def kill_up_and_start_again(stack):
    stack.stop(signal.SIGKILL)
    stack.start()


def stop_up_and_start_again(stack):
    stack.stop()
    stack.start()


def freeze_the_worker_past_its_lease(stack):
    children = stack.worker_children()
    for child in children:
        child.suspend()
    stack.sql("SELECT pg_sleep(4)")
    for child in children:
        child.resume()


def deliver_the_task_again_and_again(stack):
    with closing(broker.celery_app(stack.broker_url)) as app:
        for _ in range(4):
            app.send_task(broker.CRAWL_TASK, queue=broker.CRAWL_TASK)


def add_and_remove_workers(stack):
    added = stack.add_worker()
    wait_for(lambda: len(stack.sql("SELECT 1 FROM crawl_sessions")) == 3)
    os.killpg(added.pid, signal.SIGTERM)
    added.wait(30)


FAULTS = {
    "worker child killed": lambda stack: stack.worker_children()[0].kill(),
    "worker killed": lambda stack: stack.kill("worker"),
    "up killed": kill_up_and_start_again,
    "up stopped": stop_up_and_start_again,
    "worker frozen": freeze_the_worker_past_its_lease,
    "Redis restarted": lambda stack: stack.kill("redis"),
    "Redis wiped": lambda stack: stack.wipe_redis(),
    "PostgreSQL killed": lambda stack: stack.kill("postgres"),
    "task delivered twice": deliver_the_task_again_and_again,
    "workers come and go": add_and_remove_workers,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_crawl_outlives(stack, start_host, fault):
    host = start_host(delay=0.5)
    # Two URLs for each image, so that workers also race to store the same one.
    urls = [f"{host.url}/{copy}/{seed}.jpg" for seed in range(URLS // 2) for copy in "ab"]
    crawl = stack.api.post("/crawls", {"urls": urls})
    wait_for(lambda: stack.api.get(f"/crawls/{crawl['id']}")["indexed"])

    FAULTS[fault](stack)
    host.delay = 0

    assert counts(finished(stack, crawl)) == (URLS, 0, URLS, 0, 0)
    assert stack.sql("SELECT count(*), count(DISTINCT image_id) FROM list_rows") == [(URLS, URLS // 2)]
    assert stack.sql("SELECT count(*) FROM search_keys") == [(URLS // 2,)]


def test_a_list_submitted_while_redis_is_down_is_crawled_when_it_is_back(stack, host):
    wait_for(lambda: not stack.sql("SELECT 1 FROM crawl_sessions"))
    with stack.hold_down("redis"):
        crawl = stack.api.post("/crawls", {"urls": host.urls(range(20))})

    assert counts(finished(stack, crawl)) == (20, 0, 20, 0, 0)


def test_an_image_that_kills_or_hangs_its_process_fails_alone(stack, start_host):
    host = start_host({"/crash": jpeg(1) + b"crash", "/hang": jpeg(2) + b"hang"})
    urls = [*host.urls(range(20)), f"{host.url}/crash", *host.urls(range(20, 40)), f"{host.url}/hang"]

    crawl = stack.crawl(urls)

    assert counts(crawl) == (42, 0, 40, 2, 0)
    assert [row["cause"] for row in rows(stack, crawl) if row["cause"]] == ["crashed", "too_slow"]


def test_a_result_that_cannot_be_stored_fails_alone(stack, start_host):
    host = start_host({"/7.jpg": jpeg(7) + b"unstorable"})

    crawl = stack.crawl(host.urls(range(20)))

    assert counts(crawl) == (20, 0, 19, 1, 0)
    assert rows(stack, crawl)[7]["cause"] == "internal_error"


def test_urls_that_drip_never_answer_or_never_end_fail_alone(stack, start_host):
    def stream(chunk, pause):
        def route(handler):
            handler.answer(200, headers={"Content-Length": None})
            while not host.closed.is_set():
                handler.wfile.write(chunk)
                time.sleep(pause)

        return route

    routes = {
        "/drip": stream(b"x", 0.1),
        "/flood": stream(bytes(2**20), 0),
        "/mute": lambda _: host.closed.wait(),
    }
    host = start_host(routes)

    crawl = stack.crawl([*(host.url + path for path in routes), *host.urls(range(30))])

    assert counts(crawl) == (33, 0, 30, 3, 0)
    drip, flood, mute = (row["cause"] for row in rows(stack, crawl)[:3])
    assert drip == mute == "timeout"
    assert flood in ("too_large", "timeout")


def test_results_that_cannot_be_stored_are_reported_and_stored_later(stack, host):
    stack.sql("ALTER TABLE images ADD CONSTRAINT refusing CHECK (false)")
    try:
        crawl = stack.api.post("/crawls", {"urls": host.urls(range(3))})
        wait_for(lambda: "CheckViolation" in str(stack.api.get("/workers")["problems"]))
    finally:
        stack.sql("ALTER TABLE images DROP CONSTRAINT refusing")

    assert finished(stack, crawl)["indexed"] == 3
