"""The embedded PostgreSQL: its cluster on disk, its settings and its process."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from sys import platform

import psutil

from vitrail import disk
from vitrail.errors import ConflictError, UnavailableError
from vitrail_cli.stack.account import hand_over, run_as, server_user
from vitrail_cli.stack.child import Child, is_alive
from vitrail_cli.stack.data_folder import DataFolder
from vitrail_cli.stack.programs import POSTGRES_VERSION

ROLE = "vitrail"
PORT = 5432  # only part of the socket's name


class Postgres(Child):
    stop_signal = signal.SIGINT  # "fast shutdown": drop the clients, write a checkpoint
    stop_seconds = 60.0

    def __init__(self, programs: Path, data: DataFolder, overrides: Mapping[str, object] = {}) -> None:
        """Create the cluster if the data folder has none."""
        self._data = data
        if not data.cluster.exists():
            _create_cluster(programs, data.cluster)
        _require_version(data.cluster)
        user = server_user(data.cluster)
        hand_over(data.cluster, user)
        data.cluster.chmod(0o700)  # PostgreSQL insists, and a copy may have lost the mode
        settings = {**_settings(data.sockets), **overrides}
        command = [str(programs / "postgres"), "-D", _reachable_name(data.cluster)]
        command += [f"--{name}={value}" for name, value in settings.items()]
        super().__init__("PostgreSQL", command, data.path / "postgres.log", cwd=data.cluster, **run_as(user))

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{ROLE}@/{database}?host={self._data.sockets}&port={PORT}&sslmode=disable"

    def start(self) -> None:
        self._data.make_sockets_folder()
        # PostgreSQL would mistake a zombie, or another process with the same pid, for a running server.
        for lock in (self._data.cluster / "postmaster.pid", self._data.sockets / f".s.PGSQL.{PORT}.lock"):
            if not _is_held(lock):
                lock.unlink(missing_ok=True)
        super().start()

    def is_ready(self) -> bool:
        """Read the status line of the lock file, as pg_ctl does."""
        with suppress(FileNotFoundError):
            lines = (self._data.cluster / "postmaster.pid").read_text().splitlines()
            return len(lines) >= 8 and lines[0] == str(self.pid) and lines[7].strip() == "ready"
        return False


def _is_held(lock: Path) -> bool:
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
        return is_alive(holder) and holder.name() == "postgres"
    return False


def _settings(sockets: Path) -> dict[str, object]:
    memory_mb = psutil.virtual_memory().total // 2**20
    return {
        # Only the servers' user and root can enter the sockets' folder, and nothing listens elsewhere.
        "listen_addresses": "",
        "unix_socket_directories": sockets,
        "unix_socket_permissions": "0700",
        "port": PORT,
        "max_connections": 100 + 8 * (os.cpu_count() or 1),
        # The keys and their index should stay in memory, beside the workers.
        "shared_buffers": f"{min(max(memory_mb // 8, 128), 8192)}MB",
        "effective_cache_size": f"{memory_mb // 2}MB",
        "maintenance_work_mem": f"{min(max(memory_mb // 16, 256), 2048)}MB",
        "work_mem": "32MB",
        "random_page_cost": 1.1,
        "jit": "off",  # compiling costs more than any of our queries
        # Rare checkpoints and no replicas mean less log to write. Commits are still flushed.
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "wal_compression": "lz4",
        "max_wal_size": "2GB",  # on a tight disk, store.db.reserve asks for checkpoints sooner
        "min_wal_size": "32MB",
        "checkpoint_timeout": "15min",
        "default_toast_compression": "lz4",
        "autovacuum_naptime": "15s",
        "timezone": "UTC",
        "log_checkpoints": "off",
        "log_min_error_statement": "panic",  # statements hold users' URLs
        "log_error_verbosity": "terse",  # and so do the details of errors
    }


def _create_cluster(programs: Path, cluster: Path) -> None:
    draft = cluster.with_suffix(".unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    if disk.is_full(cluster.parent):
        raise UnavailableError("disk_full", f"The disk of {cluster.parent} is too full for a new database.")
    draft.mkdir(mode=0o700)
    # Unlike the server, initdb needs a user that has a name.
    user = os.geteuid() or pwd.getpwnam("nobody").pw_uid
    hand_over(draft, user)
    command = [
        str(programs / "initdb"),
        f"--pgdata={_reachable_name(draft)}",
        f"--username={ROLE}",
        "--auth-local=trust",
        "--auth-host=reject",
        "--encoding=UTF8",
        # The built-in collation does not change with the system's libraries. A change would corrupt indexes.
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
        f"--lc-ctype={'en_US' if platform == 'darwin' else 'C'}.UTF-8",
    ]
    result = subprocess.run(command, cwd=draft, capture_output=True, text=True, **run_as(user))
    if result.returncode:
        raise UnavailableError(
            "start_failed", f"Could not create a database in {cluster.parent}: {result.stderr.strip()}"
        )
    hand_over(draft, server_user(cluster))
    draft.rename(cluster)


def _require_version(cluster: Path) -> None:
    version = (cluster / "PG_VERSION").read_text().strip()
    if version != POSTGRES_VERSION:
        raise ConflictError(
            "wrong_postgres_version",
            f"{cluster} was written by PostgreSQL {version}, and this Vitrail runs {POSTGRES_VERSION}.",
        )


def _reachable_name(working_folder: Path) -> str:
    """A name by which a server finds the folder that it was started in.

    Root's data may lie below folders that the servers' user must not enter. Where there is a /proc, its
    link to the working folder leads straight there, so no permission has to be widened.
    """
    link = Path("/proc/self/cwd")
    return str(link if os.geteuid() == 0 and link.exists() else working_folder)
