"""Keeps the stack's processes running, and makes sure that none outlives the stack."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, Self

import psutil

from vitrail.errors import VitrailError
from vitrail_cli.output import note
from vitrail_cli.stack.child import Child, group_members, kill_group, wait_for_exit, wait_until_ready
from vitrail_cli.stack.data_folder import DataFolder, ProcessRecord

# Marks the processes of one stack, so that a dead part's children can be told from unrelated processes.
MARK = "STARTED_BY_VITRAIL"

FIRST_DELAY = 0.25
LONGEST_DELAY = 8.0
HEALTHY_SECONDS = 20.0


@dataclass
class _Watch:
    child: Child
    started: float
    delay: float = 0.0
    restart_at: float | None = None


class Supervisor:
    """Children are started in tiers. The last tier is stopped first."""

    def __init__(self, data: DataFolder, address: str) -> None:
        self._data = data
        self._address = address
        self._tiers: list[list[Child]] = []

    def __enter__(self) -> Self:
        self._clear_leftovers()
        os.environ[MARK] = self._data.identity
        return self

    def __exit__(self, *_: object) -> None:
        for tier in reversed(self._tiers):
            for child in tier:
                child.ask_to_stop()
            for child in tier:
                child.finish()
        # A signal may have come just as a process was being started.
        for stray in psutil.Process().children():
            kill_group(stray.pid)
        self._data.remove_record()

    def start(self, tier: list[Child]) -> None:
        self._tiers.append(tier)
        for child in tier:
            child.start()
            self._write_record()
        wait_until_ready(tier)

    def keep_running(self) -> NoReturn:
        """Restart whatever dies, more slowly each time if it keeps dying."""
        watches = [_Watch(child, time.monotonic()) for tier in self._tiers for child in tier]
        while True:
            time.sleep(FIRST_DELAY)
            for watch in watches:
                # A full disk or a closed output must not take the rest of the stack down.
                with suppress(OSError, VitrailError):
                    if watch.child.pid is None:
                        self._revive(watch)
                    else:
                        watch.child.rotate_log()

    def _revive(self, watch: _Watch) -> None:
        now = time.monotonic()
        if watch.restart_at is None:
            watch.child.finish()
            if now - watch.started > HEALTHY_SECONDS:
                watch.delay = 0
            watch.delay = min(max(2 * watch.delay, FIRST_DELAY), LONGEST_DELAY)
            watch.restart_at = now + watch.delay
            where = f" See {watch.child.log}." if watch.child.log else ""
            note(f"{watch.child.name} stopped, and restarts in {watch.delay:g} s.{where}")
        elif now >= watch.restart_at:
            watch.started, watch.restart_at = now, None
            watch.child.start()
            self._write_record()

    def _write_record(self) -> None:
        processes = {}
        for child in (child for tier in self._tiers for child in tier):
            if pid := child.pid:
                with suppress(psutil.NoSuchProcess):
                    processes[child.name] = ProcessRecord(
                        pid=pid,
                        started=psutil.Process(pid).create_time(),
                        stop_signal=child.stop_signal,
                        stop_seconds=child.stop_seconds,
                    )
        ours = ("VITRAIL_", "AWS_") if os.environ.get("VITRAIL_STORAGE", "").startswith("s3:") else "VITRAIL_"
        environment = {name: value for name, value in os.environ.items() if name.startswith(ours)}
        self._data.write_record(
            {
                "folder": self._data.identity,
                "address": self._address,
                "environment": environment,
                "processes": processes,
            }
        )

    def _clear_leftovers(self) -> None:
        """Stop what a killed `up` left running."""
        record = self._data.read_record()
        if record is None:
            return
        for part in reversed(record["processes"].values()):
            members = [member for member in group_members(part["pid"]) if self._belongs(member, part)]
            if not members:
                continue
            leaders = [member for member in members if member.pid == part["pid"]]
            with suppress(ProcessLookupError):
                os.kill(part["pid"], part["stop_signal"])
            wait_for_exit(leaders, part["stop_seconds"])
            kill_group(part["pid"])

    def _belongs(self, process: psutil.Process, part: ProcessRecord) -> bool:
        """Whether the process is this stack's. Pids are reused, so the pid alone does not tell."""
        with suppress(psutil.Error):
            if process.pid == part["pid"] and abs(process.create_time() - part["started"]) < 3:
                return True
            return process.environ().get(MARK) == self._data.identity
        return False
