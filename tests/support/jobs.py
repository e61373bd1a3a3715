"""Running background jobs in the test's own process."""

from vitrail.catalog.flagging import schedule_flags
from vitrail.classes.sweep import schedule_sweeps
from vitrail.jobs.runner import run_jobs
from vitrail.search.index_builder import schedule_builds
from vitrail.search.object_features import schedule_objects
from vitrail.store.jobs.jobs import Kind
from vitrail.subject.job import schedule_subject_keys


def take_steps(index, count=1):
    """Each step is told at once that its time is up."""
    for _ in range(count):
        answers = iter([False])
        run_jobs(index, "test", lambda answers=answers: next(answers, True))


def skip_delays(index):
    with index.database.transaction() as cursor:
        cursor.execute("UPDATE jobs SET due_at = now()")


def finish_jobs(index):
    """Run jobs until all that are left wait for something."""
    while True:
        schedule_sweeps(index)
        schedule_builds(index)
        schedule_subject_keys(index)
        schedule_objects(index)
        schedule_flags(index)
        if not run_jobs(index, "test", lambda: False, list(Kind)):
            return
