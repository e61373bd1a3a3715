"""One process of the stack, together with everything that it forks."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from vitrail.errors import UnavailableError

POLL_SECONDS = 0.05
MAX_LOG_BYTES = 2 * 2**20


class Child:
    stop_signal = signal.SIGTERM
    stop_seconds = 5.0

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path | None = None, **popen_options: Any
    ) -> None:
        """Without a `log`, the process writes to our own standard output and error."""
        self.name = name
        self._command = command
        self.log = log
        self._popen_options = popen_options
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        """None unless the process is running."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def start(self) -> None:
        # In its own session it does not get Ctrl-C, so we control the order of stopping. Its children share
        # its process group.
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **self._popen_options}
        if self.log is None:
            self._process = subprocess.Popen(self._command, **options)
            return
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".previous.log"))
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **options)

    def rotate_log(self) -> None:
        """A fault that repeats for weeks must not fill the disk."""
        if self.log and self.log.stat().st_size > MAX_LOG_BYTES:
            try:
                shutil.copy(self.log, self.log.with_suffix(".previous.log"))
            finally:
                os.truncate(self.log, 0)

    def is_ready(self) -> bool:
        return True

    def require_running(self) -> None:
        if self.pid is None:
            last_lines = self.log.read_text(errors="replace").splitlines()[-5:] if self.log else []
            raise UnavailableError("start_failed", "\n".join([f"{self.name} did not start.", *last_lines]))

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.send_signal(self.stop_signal)

    def finish(self) -> None:
        """Wait for the process to end, then kill whatever is left of it."""
        if self._process is None:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self.stop_seconds)
        kill_group(self._process.pid)
        self._process.wait()
        self._process = None

    def stop(self) -> None:
        self.ask_to_stop()
        self.finish()


def wait_until_ready(children: Sequence[Child]) -> None:
    """There is no deadline: after a crash, PostgreSQL may have minutes of log to replay."""
    while not all(child.is_ready() for child in children):
        for child in children:
            child.require_running()
        time.sleep(POLL_SECONDS)


def group_members(group: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and is_alive(process := psutil.Process(pid)):
                members.append(process)
    return members


def kill_group(group: int) -> None:
    """Kill a process group, and wait until its ports and files are free."""
    members = group_members(group)
    # macOS answers "not permitted" for a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    wait_for_exit(members, 5)


def is_alive(process: psutil.Process) -> bool:
    """Zombies count as dead: in a container, there may be no process that reaps them."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_exit(processes: Sequence[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
