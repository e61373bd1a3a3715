from tests.support.duplicates import finished, mirrored, original, serve
from tests.support.stack import wait_for

PICTURES = 40


def test_a_job_survives_a_killed_worker_and_a_wiped_redis(start_stack, host):
    stack = start_stack(env={"VITRAIL_LEASE_SECONDS": 2})
    contents = {
        f"{make.__name__}{seed}": make(seed) for seed in range(PICTURES) for make in (original, mirrored)
    }
    stack.crawl(serve(host, **contents))
    job = stack.api.post("/duplicates", {})
    claimed = "SELECT 1 FROM jobs JOIN job_leases ON jobs.id = job_id WHERE stage = 'matching' AND has_batch"
    wait_for(lambda: stack.sql(claimed))
    with stack.hold_down("worker"):
        assert stack.api.get(f"/duplicates/{job['id']}")["state"] == "running"
        stack.wipe_redis()

    job = finished(stack, job)
    assert (job["images"], job["groups"], job["copies"]) == (2 * PICTURES, PICTURES, PICTURES)
    assert stack.crawl(host.urls([1]))["indexed"] == 1
