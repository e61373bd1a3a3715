"""How the system as a whole is doing."""

from datetime import datetime

from pydantic import BaseModel, Field

from vitrail import __version__, broker, disk, fetch_rules
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.jobs.models import BackgroundJob, present
from vitrail.store.crawl import crawls
from vitrail.store.db import reserve
from vitrail.store.jobs import jobs
from vitrail.store.monitoring import workers
from vitrail.subject.actions import problems as subject_problems
from vitrail.wording import counted

NO_WORKER = "No worker is running. Start one with `vitrail worker`."


class Worker(BaseModel):
    name: str = Field(description="Its machine's name and a random part.")
    version: str
    started_at: datetime
    processes: int
    busy: int = Field(description="Processes that are crawling.")
    rate: float = Field(description="URLs a second, lately.")
    crawls: list[int] = Field(description="The crawls whose URLs it holds.")
    hosts: list[str] = Field(description="The hosts that it is fetching from.")
    differs_in: list[str] = Field(description="Variables in which it departs from the web server.")


class Fleet(BaseModel):
    workers: list[Worker]
    jobs: list[BackgroundJob] = Field(description="Unfinished background work other than crawls.")
    pending: int = Field(description="URLs that running crawls have yet to finish.")
    allow_private: list[str] = Field(description="The non-public networks that workers are told to allow.")
    problems: list[str] = Field(description="What is wrong, and how to mend it.")


def fleet(context: Context) -> Fleet:
    with context.database.transaction() as cursor:
        published = workers.published_rules(cursor)
        unfinished = [present(row) for row in jobs.listed(cursor)]
        pending = crawls.pending_urls(cursor)
        alive = [
            Worker(**row._asdict(), differs_in=fetch_rules.differences(row.rules, published))
            for row in workers.alive(cursor)
        ]
        of_subject = subject_problems(cursor)
    problems = troubles(context) + of_subject
    try:
        broker.require_answer(context)
    except UnavailableError as error:
        problems.append(error.message)
    if pending and not alive:
        problems.append(f"{counted(pending, 'URL is', 'URLs are')} waiting. {NO_WORKER}")
    problems += [f"Job {job.id} ({job.title}) has failed: {job.error}" for job in unfinished if job.error]
    if differing := fetch_rules.differences(fetch_rules.rules_of(context.settings), published):
        problems.append(
            f"The web server that started last, which workers follow, has another {_listed(differing)}. "
            "Give all web servers the same settings, and restart them."
        )
    problems += [problem for worker in alive for problem in _departures(worker)]
    return Fleet(
        workers=alive,
        jobs=unfinished,
        pending=pending,
        allow_private=published.get("allow_private", []),
        problems=list(dict.fromkeys(problems)),
    )


def troubles(context: Context) -> list[str]:
    """The problems that block crawls. It contacts only PostgreSQL, so any page can call it."""
    with context.database.transaction() as cursor:
        reported, full = workers.troubles(cursor), reserve.is_reached(cursor)
    return list(dict.fromkeys([disk.FULL, *reported])) if full else reported


def require_ready(context: Context) -> None:
    """Raise unless PostgreSQL and Redis answer and a worker is alive."""
    with context.database.transaction() as cursor:
        processes = workers.live_processes(cursor)
    broker.require_answer(context)
    if not processes:
        raise UnavailableError("no_worker", NO_WORKER)


def _departures(worker: Worker) -> list[str]:
    found = []
    if worker.differs_in:
        found.append(
            f"Worker {worker.name} differs from the web server in {_listed(worker.differs_in)}. "
            "Start it with the same value, or with none to follow the web server."
        )
    if "VITRAIL_OWN_HOSTS" in worker.differs_in:
        found[-1] += " Headers are secret and are not passed on, so hosts that need them need the variable."
    if worker.version != __version__:
        found.append(f"Worker {worker.name} runs Vitrail {worker.version}, not {__version__}. Upgrade one.")
    return found


def _listed(variables: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in variables)
