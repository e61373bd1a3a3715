"""The folder that holds a stack's database and logs, and the record of the stack that runs on it."""

import fcntl
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from platformdirs import user_data_path

from vitrail.errors import ConflictError
from vitrail_cli.stack.account import hand_over, server_user


class ProcessRecord(TypedDict):
    pid: int
    started: float
    stop_signal: int
    stop_seconds: float


class StackRecord(TypedDict):
    folder: str
    address: str
    environment: dict[str, str]  # what a process needs to join the stack
    processes: dict[str, ProcessRecord]


class DataFolder:
    def __init__(self, path: Path | None) -> None:
        self.path = (path or user_data_path("vitrail")).expanduser().resolve()
        self.cluster = self.path / "postgres"
        self.images = self.path / "images"
        self._record = self.path / "stack.json"

    @cached_property
    def identity(self) -> str:
        """A short name that survives a move of the folder and differs for a copy."""
        status = self.path.stat()
        return f"{os.geteuid()}-{status.st_dev:x}-{status.st_ino:x}"

    @property
    def sockets(self) -> Path:
        """Outside the data folder, since a socket's path may be only about 100 bytes long.

        The name is the same at each start, so that workers that joined find a restarted stack.
        """
        return Path("/tmp") / f"vitrail-{self.identity}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder, creating it if need be. The lock ends with this process, however it ends."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.path / "stack.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                record = self.read_record()
                where = f" at {record['address']}" if record else ""
                raise ConflictError(
                    "already_running",
                    f"Vitrail is already running on {self.path}{where}. "
                    "Stop it first, or choose another folder with --data.",
                ) from None
            try:
                yield
            finally:
                if self._sockets_are_ours():
                    shutil.rmtree(self.sockets)

    def make_sockets_folder(self) -> None:
        try:
            self.sockets.mkdir(mode=0o700)
        except FileExistsError:
            if not self._sockets_are_ours():
                raise ConflictError(
                    "sockets_taken", f"{self.sockets} is not private to this user. Remove it and start again."
                ) from None
        hand_over(self.sockets, server_user(self.cluster))

    def read_record(self) -> StackRecord | None:
        """What `up` last wrote here. A record that came along with a copy of the folder does not count."""
        with suppress(FileNotFoundError, ValueError):
            record: StackRecord = json.loads(self._record.read_text())
            if record["folder"] == self.identity:
                return record
        return None

    def write_record(self, record: StackRecord) -> None:
        draft = self._record.with_suffix(".new")
        draft.touch(mode=0o600)  # the environment may hold passwords
        draft.write_text(json.dumps(record, indent=2))
        draft.replace(self._record)

    def remove_record(self) -> None:
        self._record.unlink(missing_ok=True)

    def _sockets_are_ours(self) -> bool:
        with suppress(FileNotFoundError):
            status = self.sockets.lstat()
            owners = (os.geteuid(), server_user(self.cluster))
            return status.st_mode == stat.S_IFDIR | 0o700 and status.st_uid in owners
        return False
