import json
import signal

import psutil
from tests.support.duplicates import finished
from tests.support.stack import wait_for

# As on macOS.
SPAWN = """
import sys

if "worker" in sys.orig_argv:
    import billiard

    billiard.set_start_method("spawn")
"""


def task_finding(stack):
    findings = json.loads(stack.cli("doctor", "--json").stdout)
    return next((finding["ok"], finding["text"]) for finding in findings if finding["subject"] == "Tasks")


def test_spawned_processes_crawl_run_jobs_and_stop_when_told(start_stack, start_host, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SPAWN)
    stack = start_stack(workers=1, env={"PYTHONPATH": tmp_path})

    assert stack.crawl(start_host().urls(range(5)))["indexed"] == 5
    assert finished(stack, stack.api.post("/duplicates", {}))["images"] == 5
    assert task_finding(stack) == (True, "A worker ran a test task")
    assert any("spawn_main" in " ".join(child.cmdline()) for child in stack.worker_children())

    slow = start_host(delay=60)
    stack.api.post("/crawls", {"urls": slow.urls([1])})
    wait_for(lambda: slow.asked)
    worker = psutil.Process(stack.pids["worker"])
    worker.terminate()
    worker.wait(15)


def test_the_doctor_notices_workers_that_are_alive_but_run_no_task(start_stack):
    stack = start_stack(workers=1)
    (child,) = stack.worker_children()
    child.send_signal(signal.SIGSTOP)
    try:
        ok, text = task_finding(stack)
    finally:
        child.send_signal(signal.SIGCONT)
    assert not ok
    assert "No worker ran a test task" in text


def test_a_crawl_makes_way_for_an_urgent_job(start_stack, start_host):
    stack = start_stack(workers=1)
    crawl = stack.api.post("/crawls", {"urls": start_host(delay=0.3).urls(range(3000))})
    ((session,),) = wait_for(lambda: stack.sql("SELECT id FROM crawl_sessions"))

    stack.sql("INSERT INTO jobs (kind, subject, stage, urgent) VALUES ('ranking', 1, 'ranking', true)")

    wait_for(lambda: not stack.api.get("/workers")["jobs"], 18)  # An undisturbed session lasts 20 s.
    wait_for(lambda: stack.sql(f"SELECT id FROM crawl_sessions WHERE id > {session}"))
    assert stack.api.get(f"/crawls/{crawl['id']}")["state"] == "running"
