"""The step of each kind of job."""

from collections.abc import Callable

from vitrail.catalog import flagging
from vitrail.classes import rankings, sweep
from vitrail.context import Context
from vitrail.crawls import sync
from vitrail.datasets import planning
from vitrail.duplicates import work
from vitrail.kept import cleanup
from vitrail.overview import passes
from vitrail.rekey import backfill
from vitrail.search import index_builder, object_features
from vitrail.store.jobs.jobs import Kind
from vitrail.store.jobs.leases import Lease
from vitrail.subject import job as subject_job

Step = Callable[[Context, Lease, Callable[[], bool]], float]
"""Does a short piece of work, and stops early when its third argument says that time is up.

It returns the seconds to wait before the next step, and ends the job with `leases.finish`.
"""

STEPS: dict[Kind, Step] = {
    Kind.DUPLICATES: work.step,
    Kind.CLASSES: sweep.step,
    Kind.RANKING: rankings.step,
    Kind.INDEX: index_builder.step,
    Kind.REKEY: backfill.step,
    Kind.OBJECTS: object_features.fill_step,
    Kind.OBJECTS_OFF: object_features.free_step,
    Kind.SUBJECT: subject_job.step,
    Kind.SYNC: sync.step,
    Kind.OVERVIEW: passes.step,
    Kind.FLAGS: flagging.step,
    Kind.DATASET: planning.step,
    Kind.CLEANUP: cleanup.cleanup_step,
    Kind.KEPT_CHECK: cleanup.check_step,
}
