"""What the web server and the workers need before they start, alone or as parts of a stack."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from vitrail import fetch_rules, logs
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.settings import DEFAULT_SUBJECT_MODEL, Settings, load_settings
from vitrail.store.db import disk_watch
from vitrail.store.db.migrations import migrate, require_current
from vitrail_cli.output import note
from vitrail_cli.stack.data_folder import DataFolder

DATABASE_URL = "VITRAIL_DATABASE_URL"
BROKER_URL = "VITRAIL_BROKER_URL"
SUBJECT_MODEL = "VITRAIL_SUBJECT_MODEL"


def limit_threads() -> None:
    """Each core already has a process. Call this before numpy is imported."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"


def allow_networks(networks: Sequence[str]) -> None:
    """Add to VITRAIL_ALLOW_PRIVATE, as the environment is how settings reach other processes."""
    if networks:
        allowed = [*os.environ.get("VITRAIL_ALLOW_PRIVATE", "").removeprefix("none").split(), *networks]
        os.environ["VITRAIL_ALLOW_PRIVATE"] = ",".join(allowed)


def keep_images_in(data: DataFolder) -> None:
    """Unless VITRAIL_STORAGE names another place."""
    os.environ["VITRAIL_STORAGE"] = os.environ.get("VITRAIL_STORAGE") or str(data.images)


def turn_subject_on() -> None:
    """With the default model, unless VITRAIL_SUBJECT_MODEL names another."""
    os.environ[SUBJECT_MODEL] = os.environ.get(SUBJECT_MODEL) or DEFAULT_SUBJECT_MODEL


def prepare_subject_model(settings: Settings) -> None:
    """Any download happens here, where people see it."""
    if settings.subject_model:
        from vitrail.subject.model import load_model

        load_model(settings, note)


def joined_settings(folder: Path | None, allow_private: Sequence[str] = ()) -> Settings:
    """The settings of the stack that runs on `folder`, where our own environment does not say otherwise.

    Without a folder, VITRAIL_DATABASE_URL is used if it is set, and otherwise the default folder.
    """
    if folder or not os.environ.get(DATABASE_URL):
        data = DataFolder(folder)
        if record := data.read_record():
            for name, value in record["environment"].items():
                if name in (DATABASE_URL, BROKER_URL) or not os.environ.get(name):
                    os.environ[name] = value
        if not os.environ.get(DATABASE_URL):
            raise UnavailableError(
                "no_stack",
                f"No stack is running on {data.path}. Start one with `vitrail up`, name its folder with "
                f"--data, or set {DATABASE_URL} and {BROKER_URL}.",
            )
    allow_networks(allow_private)
    keep_images_in(DataFolder(folder))
    return load_settings()


def checked_settings(folder: Path | None, allow_private: Sequence[str]) -> Settings:
    """`joined_settings`, with the log set up, refusing a database whose schema is not this release's."""
    settings = joined_settings(folder, allow_private)
    logs.configure(settings)
    with closing(Context(settings).database) as database:
        require_current(database)
    return settings


def publish_fetch_rules(settings: Settings) -> None:
    context = Context(settings)
    with closing(context.database):
        fetch_rules.publish(context)


def publish_subject_model(settings: Settings) -> None:
    from vitrail.classes import words
    from vitrail.subject.actions import publish_model

    prepare_subject_model(settings)
    context = Context(settings)
    with closing(context.database):
        publish_model(context)
        words.renew(context)


def migrate_database(settings: Settings) -> int:
    with closing(Context(settings).database) as database, disk_watch.running(database):
        return migrate(database)
