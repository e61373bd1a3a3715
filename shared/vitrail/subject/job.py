"""The backfill that gives images their subject keys. Its subject is the model's version."""

from collections.abc import Callable

from vitrail.context import Context
from vitrail.jobs import backfill
from vitrail.store.db.database import Cursor
from vitrail.store.index import subject_keys
from vitrail.store.jobs import leases
from vitrail.store.jobs.leases import Lease
from vitrail.store.monitoring import workers
from vitrail.subject.model import load_model
from vitrail.vision.decode import decode_thumbnail
from vitrail.vision.key import Key

_RUNS_IN_A_BATCH = 8


def schedule_subject_keys(context: Context) -> None:
    with context.database.transaction() as cursor:
        active = subject_keys.active_model(cursor)
        wanted = active and subject_keys.wanted(cursor, active)
    if wanted:
        backfill.schedule(context, wanted)


def step(context: Context, lease: Lease, _time_is_up: Callable[[], bool]) -> float:
    model = load_model(context.settings)
    with context.database.transaction() as cursor:
        active = subject_keys.active_model(cursor)
        if not active or active.version != lease.subject:
            leases.finish(cursor, lease)
            return 0
        wanted = subject_keys.wanted(cursor, active)
        dedicated, _ = workers.subject_processes(cursor, active.fingerprint)
    if active.fingerprint != model.fingerprint:  # Woken just before the model was changed.
        return 0.5
    encoder = model.many_images

    def compute(thumbnails: dict[int, bytes]) -> dict[int, Key]:
        keys = encoder.keys([decode_thumbnail(jpeg) for jpeg in thumbnails.values()])
        return dict(zip(thumbnails, keys, strict=True))

    def store(cursor: Cursor, keys: dict[int, Key]) -> None:
        subject_keys.add(cursor, lease.subject, keys)

    # Where some workers do nothing else, only those are woken for it during a crawl, so it need not pause.
    batch = _RUNS_IN_A_BATCH * encoder.session.batch
    return backfill.step(context, lease, wanted, compute, store, batch, behind_crawls=not dedicated)
