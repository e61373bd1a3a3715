"""The rules that every kind of job relies on, tried with steps of the tests' own."""

import time

import pytest
from tests.support.jobs import finish_jobs, take_steps

from vitrail.jobs import kinds
from vitrail.store.jobs import jobs, leases
from vitrail.store.jobs.jobs import Kind, NewJob
from vitrail.store.jobs.leases import LeaseLostError

JOB = NewJob(Kind.RANKING, 1, "first")


@pytest.fixture
def call(index):
    """Call a function of the store in a transaction of its own."""

    def call(function, *arguments, **options):
        with index.database.transaction() as cursor:
            return function(cursor, *arguments, **options)

    call(jobs.restart, JOB)
    return call


def claim(call):
    return call(leases.claim, "test", list(Kind), 60, None)


def test_one_worker_has_a_job_until_its_lease_expires_and_then_commits_nothing(call, shelf):
    first = claim(call)
    call(leases.advance, first, 5, position=17)
    assert claim(call) is None

    shelf.sql("UPDATE job_leases SET expires_at = now()")
    assert claim(call).position == 17
    with pytest.raises(LeaseLostError):
        call(leases.advance, first, 5)
    assert [(job.done, job.workers) for job in call(jobs.listed)] == [(5, ["test"])]


def test_starting_over_voids_the_step_under_way(call):
    lease = claim(call)
    call(jobs.restart, JOB)
    with pytest.raises(LeaseLostError):
        call(leases.finish, lease)
    assert claim(call).position == 0


def test_a_parallel_stage_hands_out_again_only_what_a_dead_worker_left(call, shelf):
    waiting = [1, 2, 3, 4]

    def take(lease):
        return call(leases.take_batch, lease, lambda after: [id_ for id_ in waiting if id_ > after][:2])

    dying = claim(call)
    call(leases.begin_stage, dying, "second", parallel=True)
    living = claim(call)
    assert [take(dying), take(living)] == [[1, 2], [3, 4]]
    del waiting[2:]
    assert take(living) is None

    shelf.sql("UPDATE job_leases SET expires_at = now() WHERE id = %s", dying.id)
    assert take(living) == [1, 2]
    waiting.clear()
    assert take(living) == []


def test_a_long_step_keeps_its_lease(index, call, monkeypatch):
    rivals = []

    def step(context, lease, _):
        time.sleep(2.5)
        rivals.append(claim(call))
        call(leases.finish, lease)
        return 0

    monkeypatch.setitem(kinds.STEPS, JOB.kind, step)
    take_steps(index.with_settings(index.settings.model_copy(update={"lease_seconds": 1})))
    assert (rivals, call(jobs.listed)) == ([None], [])


def test_a_paused_or_failed_job_waits_until_it_is_resumed(index, index_client, call, monkeypatch):
    outcomes = [ValueError("no good")]

    def step(context, lease, _):
        if outcomes:
            raise outcomes.pop()
        call(leases.finish, lease)
        return 0

    monkeypatch.setitem(kinds.STEPS, JOB.kind, step)
    path = f"/api/v1/jobs/{call(jobs.listed)[0].id}"
    for verb, expected in [
        ("pause", [("paused", None)]),
        ("resume", [("failed", "ValueError: no good")]),
        ("resume", []),
    ]:
        assert index_client.post(f"{path}/{verb}").status_code == 200
        finish_jobs(index)
        assert [(job.state, job.error) for job in call(jobs.listed)] == expected
    assert index_client.post(f"{path}/resume").status_code == 404
