"""Choosing the model whose keys are in use, and following their progress."""

from vitrail.context import Context
from vitrail.store.catalog import collections, image_counts, images
from vitrail.store.db import reserve
from vitrail.store.db.database import Cursor
from vitrail.store.index import subject_keys
from vitrail.store.jobs import backfills, jobs
from vitrail.store.jobs.jobs import Kind
from vitrail.store.monitoring import workers
from vitrail.subject.model import Model, is_off, load_model
from vitrail.subject.models import SubjectStatus
from vitrail.wording import counted


def publish_model(context: Context) -> None:
    """Make this server's model, or none, the one in use. The keys of the others are kept."""
    settings, version = context.settings, None
    model = load_model(settings) if settings.subject_model else None
    name, chosen = str(settings.subject_model), settings.subject_collections
    with context.database.transaction() as cursor:
        reserve.use(cursor)
        if model:
            version = subject_keys.activate(
                cursor, model.fingerprint, name, model.dimensions, chosen, model.center
            )
        else:
            subject_keys.deactivate(cursor)
        for other in subject_keys.models(cursor):
            if other.version != version:
                jobs.delete(cursor, Kind.SUBJECT, other.version)


def stored_model(context: Context) -> tuple[Model, subject_keys.ModelRow]:
    """This server's model. While servers change to another one by one, each answers from its own keys."""
    model = load_model(context.settings)
    with context.database.transaction() as cursor:
        rows = [row for row in subject_keys.models(cursor) if row.fingerprint == model.fingerprint]
    if not rows:
        raise is_off()
    return model, rows[0]


def progress(cursor: Cursor, model: subject_keys.ModelRow | None) -> SubjectStatus:
    if not model:
        return SubjectStatus()
    pending = backfills.pending(cursor, subject_keys.wanted(cursor, model))
    total = image_counts.get(cursor, image_counts.WHOLE_INDEX)
    done = max(total - pending, 0)
    if model.collections is not None or not model.active:
        done = min(done, subject_keys.rough_count(cursor, model.version))
    job = jobs.find(cursor, Kind.SUBJECT, model.version) if pending else None
    return SubjectStatus(
        model=model.name,
        collections=model.collections,
        images=done,
        share=done / total if total else 1,
        pending=pending,
        seconds_left=job.seconds_left if job else None,
    )


def problems(cursor: Cursor) -> list[str]:
    if not (model := subject_keys.active_model(cursor)):
        return []
    found = []
    if not any(workers.subject_processes(cursor, model.fingerprint)) and (
        pending := backfills.pending(cursor, subject_keys.wanted(cursor, model))
    ):
        found.append(
            f"{counted(pending, 'image waits', 'images wait')} for a subject key, and no worker has the web "
            f"server's model. Start one with `VITRAIL_SUBJECT_MODEL={model.name}`."
        )
    if unknown := set(model.collections or ()) - {row.name for row in collections.listed(cursor)}:
        found.append(f"`VITRAIL_SUBJECT_COLLECTIONS` names {min(unknown)!r}, which is no collection so far.")
    return found


def unused_models(context: Context) -> list[subject_keys.ModelRow]:
    with context.database.transaction() as cursor:
        return [model for model in subject_keys.models(cursor) if not model.active]


def delete_keys(context: Context, model: subject_keys.ModelRow) -> int:
    """Of a model that is not in use."""
    with context.database.transaction() as cursor:
        reserve.use(cursor)
        images.block_deletes(cursor)
        backfills.forget(cursor, Kind.SUBJECT, model.version)
        return subject_keys.forget(cursor, model)
