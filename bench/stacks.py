"""A real `vitrail up` with default settings, and what its processes use."""

import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
from tests.support.stack import Stack

from vitrail.errors import UnavailableError


@contextmanager
def fresh_stack(**options):
    with tempfile.TemporaryDirectory() as folder, closing(Stack(Path(folder), **options)) as stack:
        yield stack.start()


def family(pid):
    with suppress(psutil.Error):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def cpu_seconds(stack):
    """By part, with its children, living or dead."""
    seconds = dict.fromkeys(stack.pids, 0)
    for part, pid in stack.pids.items():
        for process in family(pid):
            with suppress(psutil.Error):
                seconds[part] += sum(process.cpu_times()[:4])
    return seconds


def largest_megabytes(stack, part):
    """The resident memory of the part's largest process."""
    sizes = [0]
    for process in family(stack.pids[part]):
        with suppress(psutil.Error):
            sizes.append(process.memory_info().rss / 1e6)
    return max(sizes)


def follow(stack, crawl, watch=lambda crawl: None, every=0.5):
    """Return the crawl once it has ended, calling `watch` meanwhile."""
    while crawl["state"] == "running":
        # Asking takes CPU from the crawl, so it is done often only near the end.
        time.sleep(min(every, 0.02 + crawl["pending"] / 2000))
        with suppress(UnavailableError):
            crawl = stack.api.get(f"/crawls/{crawl['id']}")
        watch(crawl)
    return crawl
