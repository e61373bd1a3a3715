"""The state of one worker process. It works whether Celery forks the process or spawns it."""

import ctypes
import functools
import gc
import os
import platform
import resource
import signal
from dataclasses import dataclass

from celery import current_app

from vitrail import logs
from vitrail.context import Context
from vitrail.store.db.pool import WORKER_PROCESS
from vitrail.subject.model import load_model
from vitrail.vision import copies, describe, objects

# Celery does not tell running tasks that it is waiting for them. By default, processes ignore this signal.
STOP_SIGNAL = signal.SIGURG

_OPEN_FILES = 10_240
_NICENESS = 5  # Searches on the same machine come first.


@dataclass
class Process:
    worker: str
    """The name of the worker that it belongs to."""
    context: Context
    stopping: bool = False

    def stop(self, *_: object) -> None:
        self.stopping = True


@functools.cache
def this_process() -> Process:
    """Celery hands its configuration to each child, and the worker's name and settings with it."""
    prepare()
    context = Context(current_app.conf.vitrail_settings, WORKER_PROCESS)
    process = Process(current_app.conf.vitrail_worker, context)
    signal.signal(STOP_SIGNAL, process.stop)
    return process


@functools.cache
def prepare() -> None:
    """A fork inherits all of this, so the forked children of a prepared parent are ready at once."""
    logs.configure(current_app.conf.vitrail_settings)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard >= 0 else _OPEN_FILES, hard)
        )
    _keep_freed_memory()
    describe.warm_up()
    copies.warm_up()
    objects.warm_up()
    if current_app.conf.vitrail_settings.subject_model:
        load_model(current_app.conf.vitrail_settings).warm_up(texts=False)
    os.nice(max(_NICENESS - os.nice(0), 0))
    gc.freeze()


def _keep_freed_memory() -> None:
    """Otherwise glibc hands each image's buffers back to the kernel, and faults them in for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 16 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 8 * 2**20)
