"""The Compose file as Compose reads it, with its services run as plain processes."""

import graphlib
import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg2
import pytest
import redis
from tests.support.hosts import jpeg
from tests.support.stack import START_SECONDS, free_port, wait_for

from vitrail.client.connection import Connection
from vitrail.errors import VitrailError
from vitrail.store.db.database import Database
from vitrail.store.db.requirements import revealing_log_settings
from vitrail_cli.stack.account import hand_over, run_as
from vitrail_cli.stack.child import kill_group
from vitrail_cli.stack.programs import installed_programs

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services(docker_compose, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("VITRAIL_ALLOW_PRIVATE=127.0.0.0/8\nPOSTGRES_BUFFERS=32MB\n")
    printed = subprocess.check_output([docker_compose, "config", "--format=json"], cwd=folder, text=True)
    return json.loads(printed.replace("$$", "$"))["services"]


class Processes:
    """Stands in for the engine: volumes become folders, and each service's port a free one on loopback."""

    def __init__(self, services, folder):
        self.services = services
        self.folder = folder
        self.ports = {name: str(free_port()) for name in ("postgres", "redis", "web")}
        self.running = {}
        self._places = {
            "/opt/deploy": str(ROOT / "deploy/docker"),
            "postgres:5432": f"127.0.0.1:{self.ports['postgres']}",
            "redis:6379": f"127.0.0.1:{self.ports['redis']}",
            "redis-cli": f"redis-cli -p {self.ports['redis']}",
            "0.0.0.0": "127.0.0.1",
            "8000": self.ports["web"],
        }

    def up(self):
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        for name in graphlib.TopologicalSorter(needs).static_order():
            command, options = self._local(name, self.services[name]["command"]), self._options(name)
            if name == "postgres":
                options = self._prepare_postgres(options["env"])
                command.append("--fsync=off")
            elif name == "redis":
                command += ["--bind", "127.0.0.1", "--port", self.ports["redis"]]
            if "restart" in self.services[name]:
                self.running[name] = subprocess.Popen(command, start_new_session=True, **options)
            else:
                subprocess.run(command, check=True, **options)
            if name in ("postgres", "redis"):
                self.wait_until_healthy(name)
            if name == "postgres":
                self._create_database(options["env"])

    def is_healthy(self, name):
        kind, *command = self._local(name, self.services[name]["healthcheck"]["test"])
        return not subprocess.run(command, shell=kind == "CMD-SHELL", **self._options(name)).returncode

    def wait_until_healthy(self, name):
        wait_for(lambda: self.running[name].poll() is not None or self.is_healthy(name), START_SECONDS)
        assert self.running[name].poll() is None

    def stop(self, name):
        self.running[name].terminate()
        return self.running[name].wait(30)

    def close(self):
        for name, process in reversed(self.running.items()):
            with suppress(subprocess.TimeoutExpired):
                self.stop(name)
            kill_group(process.pid)

    def _local(self, name, texts):
        places = dict(self._places)
        for volume in self.services[name]["volumes"]:
            (self.folder / volume["source"]).mkdir(exist_ok=True)
            places[volume["target"]] = str(self.folder / volume["source"])
        pattern = re.compile("|".join(rf"{re.escape(place)}\b" for place in places))
        return [pattern.sub(lambda match: places[match[0]], text) for text in texts]

    def _options(self, name):
        own = self.services[name].get("environment", {})
        path = os.pathsep.join([str(Path(sys.executable).parent), str(installed_programs()), os.defpath])
        env = os.environ | {"PATH": path, "PGPORT": self.ports["postgres"]}
        return {"env": env | dict(zip(own, self._local(name, own.values()), strict=True)), "cwd": self.folder}

    def _prepare_postgres(self, env):
        """This and the next do the work of the image's entry point."""
        user = os.geteuid() or pwd.getpwnam("nobody").pw_uid
        volume = self.folder / "database"
        shutil.copy(env["POSTGRES_PASSWORD_FILE"], volume / "password")
        hand_over(volume, user)
        options = run_as(user) | {"env": env | {"PGDATA": str(volume / "18")}, "cwd": volume}
        initdb = ["initdb", "--no-sync", f"--username={env['POSTGRES_USER']}", "--pwfile=password"]
        initdb += ["--locale=C", "--set=unix_socket_directories=", "--set=listen_addresses=127.0.0.1"]
        subprocess.run([*initdb, *shlex.split(env["POSTGRES_INITDB_ARGS"])], check=True, **options)
        return options

    def _create_database(self, env):
        password = Path(env["POSTGRES_PASSWORD_FILE"]).read_text().strip()
        command = ["createdb", "--host=127.0.0.1", f"--username={env['POSTGRES_USER']}", env["POSTGRES_USER"]]
        subprocess.run(command, check=True, env=env | {"PGPASSWORD": password})


@pytest.fixture
def processes(services):
    with ExitStack() as cleanup:
        # Not pytest's folder, which PostgreSQL's user could not enter.
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o711)
        yield cleanup.enter_context(closing(Processes(services, folder)))


def test_the_services_index_and_find_an_image(processes, host):
    processes.up()
    processes.wait_until_healthy("web")
    server = f"http://127.0.0.1:{processes.ports['web']}"
    token = (processes.folder / "secrets/token").read_text().strip()
    with closing(Connection(server, token)) as api:
        api.post("/crawls", {"urls": host.urls([1, 2, 3])})
        wait_for(lambda: api.get("/crawls/1")["indexed"] == 3, START_SECONDS)
        best = api.upload("/search", [("image", "query.jpg", jpeg(2))])["results"][0]
    assert best["urls"] == [f"{host.url}/2.jpg"]

    with closing(Connection(server)) as stranger, pytest.raises(VitrailError, match=r"(?i)token"):
        stranger.get("/crawls/1")
    with pytest.raises(psycopg2.OperationalError, match="password"):
        psycopg2.connect(f"postgresql://vitrail:vitrail@127.0.0.1:{processes.ports['postgres']}")
    with (
        redis.Redis("127.0.0.1", processes.ports["redis"]) as broker,
        pytest.raises(redis.AuthenticationError),
    ):
        broker.ping()

    url = (processes.folder / "secrets/database_url").read_text().strip()
    with closing(Database(url)) as database, database.transaction() as cursor:
        assert revealing_log_settings(cursor) == []

    assert processes.is_healthy("worker")
    assert processes.stop("worker") == 0
    assert not processes.is_healthy("worker")
    assert processes.is_healthy("web")
    assert processes.stop("web") == 0


def test_every_part_sees_the_disk_of_the_database(services):
    for name in ("migrate", "web", "worker"):
        mounts = {volume["target"]: volume["source"] for volume in services[name]["volumes"]}
        assert mounts[services[name]["environment"]["VITRAIL_DATABASE_DISK"]] == "database"


def test_only_the_web_port_is_published_and_only_on_loopback(services):
    ports = [(name, port["host_ip"]) for name, one in services.items() for port in one.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]


def test_passwords_are_private_differ_between_installations_and_survive_a_restart(tmp_path):
    def passwords(folder):
        folder.mkdir(exist_ok=True)
        script = ROOT / "deploy/docker/make_secrets.py"
        subprocess.run([sys.executable, script, folder, "postgres", "redis"], check=True)
        assert {file.stat().st_mode & 0o777 for file in folder.iterdir()} == {0o600}
        return {(folder / name).read_text() for name in ("token", "postgres_password", "redis_password")}

    first = passwords(tmp_path / "one")
    assert passwords(tmp_path / "one") == first
    assert len(first | passwords(tmp_path / "two")) == 6
