"""Figures for Prometheus. They come from the servers, so they are the same whichever process is asked."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from vitrail import broker, disk, fetch_rules
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.store.catalog import images
from vitrail.store.duplicates import watches
from vitrail.store.duplicates.watches import WatchRow
from vitrail.store.monitoring import activity, workers


class Metrics(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        """A server that is down is reported as a gauge of 0, so the scrape itself does not fail."""
        try:
            yield from self._from_database()
            database_up = True
        except UnavailableError:
            database_up = False
        try:
            broker.require_answer(self._context)
            broker_up = True
        except UnavailableError:
            broker_up = False
        yield _gauge("database_up", "1 if PostgreSQL answers.", database_up)
        yield _gauge("broker_up", "1 if Redis answers.", broker_up)
        if (free := disk.free_bytes(self._context.settings.database_disk)) is not None:
            yield _gauge("disk_free_bytes", "Room on PostgreSQL's disk.", free)

    def _from_database(self) -> list[Metric]:
        finished = CounterMetricFamily("vitrail_urls", "URLs that workers have finished.", labels=["outcome"])
        with self._context.database.transaction() as cursor:
            figures, alive = activity.read(cursor), workers.alive(cursor)
            published, troubles = workers.published_rules(cursor), workers.troubles(cursor)
            stored, watched = images.rough_count(cursor), watches.listed(cursor)
            for outcome, count in workers.tallies(cursor).items():
                finished.add_metric([outcome], count)
        differing = sum(bool(fetch_rules.differences(worker.rules, published)) for worker in alive)
        return [
            finished,
            *_of_watches(watched),
            _gauge("pending_urls", "URLs that running crawls have yet to finish.", figures["pending"]),
            _gauge("running_crawls", "Crawls that are running.", figures["running_crawls"]),
            _gauge("images", "Exact up to 20,000, and PostgreSQL's running count beyond.", stored),
            _gauge("database_bytes", "The size of the database.", figures["database_bytes"]),
            _gauge("worker_processes", "Worker processes that are alive.", figures["workers"]),
            _gauge("busy_processes", "Worker processes that are crawling.", sum(one.busy for one in alive)),
            _gauge("differing_workers", "Workers whose fetch rules are not the web server's.", differing),
            _gauge("worker_troubles", "Distinct obstacles that workers report.", len(troubles)),
        ]


def _of_watches(watched: Sequence[WatchRow]) -> list[Metric]:
    labels = ["id", "collection", "against"]
    findings = CounterMetricFamily(
        "vitrail_watch_findings", "How often a group of a watched job has appeared or grown.", labels=labels
    )
    waiting = GaugeMetricFamily("vitrail_watch_waiting", "Images that it has yet to take in.", labels=labels)
    for job in watched:
        findings.add_metric(names := [str(job.id), job.collection, job.against or ""], job.findings)
        waiting.add_metric(names, job.waiting)
    return [findings, waiting]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"vitrail_{name}", meaning, value)
