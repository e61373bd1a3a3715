"""The whole system, run by the real `vitrail up`.

`system` is one running stack that all tests share, emptied before each. A test that kills processes or
needs other settings gets its own from `start_stack`.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import psycopg2.errors
import pytest
import redis
from tests.support.servers import execute

from vitrail.client.connection import Connection
from vitrail.store.db.database import Database
from vitrail_cli.stack.child import group_members
from vitrail_cli.stack.data_folder import DataFolder

VITRAIL = [sys.executable, "-m", "vitrail_cli"]
PARTS = {"postgres": "PostgreSQL", "redis": "Redis", "web": "The web server", "worker": "The worker"}
START_SECONDS = 300  # the first start downloads the servers and compiles the kernels


def wait_for(condition, seconds=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run_vitrail(*arguments, env=None, input="", cwd=None, timeout=START_SECONDS):
    """Run a command to its end. The result has `returncode`, `stdout` and `stderr`."""
    return subprocess.run(
        [*VITRAIL, *map(str, arguments)],
        env=os.environ | (env or {}),
        input=input,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


class Stack:
    """One `vitrail up` on a free port. `env` holds variables such as VITRAIL_LEASE_SECONDS."""

    def __init__(self, folder, *, workers=2, allow_private="127.0.0.0/8", env=None):
        self.data = DataFolder(folder / "data")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {name: str(value) for name, value in (env or {}).items()}
        self.api = Connection(self.url, self.env.get("VITRAIL_TOKEN"))
        self.process = None
        self._log = folder / "stack.log"
        self._options = [f"--port={self.port}", f"--workers={workers}"]
        if allow_private:
            self._options.append(f"--allow-private={allow_private}")
        self._joined = []

    def start(self):
        """Start, or start again on the same data and port, and wait until it is ready."""
        ready_before = self.output.count("is ready at")
        self.process = self._spawn("up", *self._options)

        def is_ready():
            assert self.process.poll() is None, self.output
            return self.output.count("is ready at") > ready_before

        wait_for(is_ready, START_SECONDS)
        return self

    def stop(self, how=signal.SIGTERM):
        """Signal `up` alone and return its exit code. SIGKILL leaves its parts running."""
        self.api.close()
        self.process.send_signal(how)
        return self.process.wait(60)

    def close(self):
        for worker in self._joined:
            _kill_group(worker.pid)
            worker.wait()
        if self.process:
            self.stop()
        for pid in self.pids.values():
            _kill_group(pid)

    @property
    def output(self):
        """All that `up` and its parts have printed."""
        return self._log.read_text() if self._log.exists() else ""

    @property
    def pids(self):
        """The main process of each part, by the keys of PARTS."""
        running = record["processes"] if (record := self.data.read_record()) else {}
        return {part: running[name]["pid"] for part, name in PARTS.items() if name in running}

    @property
    def database_url(self):
        return self.data.read_record()["environment"]["VITRAIL_DATABASE_URL"]

    @property
    def broker_url(self):
        return self.data.read_record()["environment"]["VITRAIL_BROKER_URL"]

    def cli(self, *arguments, env=None, **options):
        """`run_vitrail` against this stack."""
        ours = {"VITRAIL_SERVER": self.url, "VITRAIL_DATA": str(self.data.path)}
        return run_vitrail(*arguments, env=self.env | ours | (env or {}), **options)

    def sql(self, statement):
        return execute(self.database_url, statement)

    def wait_for_crawl(self, crawl_id, seconds=60):
        """Return the crawl once it has stopped running."""

        def stopped():
            crawl = self.api.get(f"/crawls/{crawl_id}")
            return crawl["state"] != "running" and crawl

        return wait_for(stopped, seconds)

    def crawl(self, urls, **fields):
        """Submit URLs and return the finished crawl."""
        return self.wait_for_crawl(self.api.post("/crawls", {"urls": list(urls), **fields})["id"])

    def worker_children(self):
        return psutil.Process(self.pids["worker"]).children()

    def add_worker(self, processes=1):
        """Join a `vitrail worker`, and return its Popen. Nothing restarts it."""
        self._joined.append(self._spawn("worker", f"--workers={processes}"))
        return self._joined[-1]

    def kill(self, part):
        """SIGKILL a part with its forks, and wait until `up` has started it again."""
        pid = self.pids[part]
        _kill_group(pid)
        wait_for(lambda: self.pids.get(part, pid) != pid)

    def hold_down(self, part):
        """A context in which a part is dead and `up` is kept from restarting it."""
        self.process.send_signal(signal.SIGSTOP)
        _kill_group(self.pids[part])
        release = ExitStack()
        release.callback(self.process.send_signal, signal.SIGCONT)
        return release

    def wipe_redis(self):
        with redis.Redis(unix_socket_path=str(self.data.sockets / "redis.sock")) as connection:
            connection.flushall()

    def empty(self):
        """Delete all that users made. Ids go on counting, so work still in flight finds nothing to touch."""
        tables = self.sql(
            """SELECT tablename FROM pg_tables
               WHERE schemaname = 'public'
                   AND tablename NOT IN (
                       'migrations', 'key_versions', 'workers', 'crawl_sessions', 'fetch_rules')"""
        )
        deletes = "".join(f"DELETE FROM {name};" for (name,) in tables)

        def delete_all():
            with suppress(psycopg2.errors.DeadlockDetected):
                lock = f"LOCK {', '.join(name for (name,) in tables)} IN EXCLUSIVE MODE;"
                # As a replica, PostgreSQL checks no foreign keys, so the order does not matter.
                self.sql(f"SET session_replication_role = replica; {lock} {deletes}")
                return True

        wait_for(delete_all)

    @contextmanager
    def lent_to_one_test(self):
        """Start empty, and afterwards print what the stack logged, which pytest shows if the test failed."""
        self.empty()
        printed_before = len(self.output)
        yield
        print(self.output[printed_before:])

    def _spawn(self, *arguments):
        command = [*VITRAIL, *arguments, f"--data={self.data.path}"]
        with self._log.open("a") as log:
            return subprocess.Popen(
                command, env=os.environ | self.env, stdout=log, stderr=log, start_new_session=True
            )


def _kill_group(pid):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    wait_for(lambda: not group_members(pid))


@pytest.fixture
def start_stack(tmp_path_factory):
    """Call it with the options of `Stack` to get a running stack of this test's own."""
    with ExitStack() as stacks:

        def start(**options):
            stack = stacks.enter_context(closing(Stack(tmp_path_factory.mktemp("stack"), **options)))
            stacks.callback(lambda: print(stack.output))  # pytest shows it if the test failed
            return stack.start()

        yield start


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory):
    with closing(Stack(tmp_path_factory.mktemp("system"), env={"VITRAIL_RETRY_SECONDS": 0.05})) as stack:
        yield stack.start()


@pytest.fixture
def system(shared_stack):
    """The shared stack with an empty index. It may fetch from loopback, and retries without long waits."""
    with shared_stack.lent_to_one_test():
        yield shared_stack


@pytest.fixture
def system_database(system):
    with closing(Database(system.database_url)) as database:
        yield database
