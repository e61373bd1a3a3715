import os
import shutil
import signal
import socket
from contextlib import closing
from urllib.request import urlopen

import psutil
import pytest
import urllib3
from tests.support.servers import execute
from tests.support.stack import Stack, free_port, run_vitrail, wait_for

from vitrail.errors import VitrailError
from vitrail_cli.stack.child import is_alive


def is_healthy(stack, query=""):
    try:
        with urlopen(f"{stack.url}/healthz{query}", timeout=10) as response:
            return response.status == 200
    except OSError as error:
        if hasattr(error, "close"):
            error.close()
        return False


def descendants(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def assert_one_message(result, words):
    assert result.returncode == 1
    assert result.stdout == ""
    assert words in result.stderr.splitlines()[-1]
    assert result.stderr.count("Error: ") == 1
    assert "Traceback" not in result.stderr


def test_data_survives_every_way_of_stopping_and_nothing_is_left(tmp_path):
    # Too long for a socket's path, hard to quote, and closed to the user that PostgreSQL gets under root.
    folder = tmp_path / ("long " * 25) / "l'été, $HOME"
    folder.mkdir(parents=True, mode=0o700)
    with closing(Stack(folder, workers=1)) as stack:
        stack.start().sql("CREATE TABLE notes AS SELECT 'kept' AS note")
        orphans = descendants(stack)
        stack.stop(signal.SIGKILL)
        # With its main process gone too, only the mark says whose the web server's forks are.
        os.kill(stack.pids["web"], signal.SIGKILL)

        for how in (signal.SIGINT, signal.SIGHUP):
            stack.start()
            assert not any(map(is_alive, orphans))
            assert stack.sql("SELECT note FROM notes") == [("kept",)]
            orphans = descendants(stack)
            assert stack.stop(how) == 0
            assert not any(map(is_alive, orphans))
            assert not stack.data.sockets.exists()
        assert "Traceback" not in stack.output
        assert folder.stat().st_mode & 0o777 == 0o700


def test_each_part_is_restarted_when_it_dies(start_stack):
    stack = start_stack(workers=1)
    stack.sql("CREATE TABLE notes AS SELECT 'kept' AS note")
    for part in ("worker", "web", "redis", "postgres"):
        stack.kill(part)
    wait_for(lambda: is_healthy(stack))
    assert stack.sql("SELECT note FROM notes") == [("kept",)]
    everything = descendants(stack)
    assert stack.stop() == 0
    assert not any(map(is_alive, everything))


def test_outside_servers_are_used_and_migrated(start_stack, empty_database_url, broker_url):
    stack = start_stack(
        workers=0, env={"VITRAIL_DATABASE_URL": empty_database_url, "VITRAIL_BROKER_URL": broker_url}
    )
    assert list(stack.pids) == ["web"]
    assert not stack.data.cluster.exists()
    assert execute(empty_database_url, "SELECT count(*) FROM images") == [(0,)]


def test_an_outside_redis_that_is_away_is_named(tmp_path, database_url):
    env = {"VITRAIL_DATABASE_URL": database_url, "VITRAIL_BROKER_URL": f"redis://127.0.0.1:{free_port()}"}
    result = run_vitrail("up", "--data", tmp_path, "--port", free_port(), "--workers", 0, env=env)
    assert_one_message(result, "Redis")


def test_a_second_up_is_refused_and_harms_nothing(system):
    assert_one_message(system.cli("up", "--port", free_port()), f"already running on {system.data.path}")
    assert system.pids
    assert is_healthy(system)


def test_a_copied_record_does_not_get_the_original_killed(system, tmp_path):
    shutil.copy(system.data.path / "stack.json", tmp_path)
    before = system.pids
    assert_one_message(run_vitrail("up", "--data", tmp_path, "--port", system.port), "already in use")
    assert all(is_alive(psutil.Process(pid)) for pid in before.values())


def test_a_taken_port_is_refused_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run_vitrail("up", "--data", tmp_path, "--port", port)
    assert_one_message(result, f"Port {port} is already in use")
    assert not (tmp_path / "postgres").exists()


def test_a_failed_download_is_explained(tmp_path):
    empty_channel = tmp_path / "channel"
    empty_channel.mkdir()
    env = {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "VITRAIL_CONDA_CHANNEL": empty_channel.as_uri(),
    }
    result = run_vitrail("up", "--data", tmp_path / "data", "--port", free_port(), env=env)
    assert_one_message(result, "Could not download PostgreSQL and Redis")


def test_data_of_another_postgres_version_is_left_alone(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres" / "PG_VERSION").write_text("99\n")
    assert_one_message(run_vitrail("up", "--data", tmp_path, "--port", free_port()), "PostgreSQL 99")


@pytest.mark.parametrize("command", ["up", "web"])
def test_listening_beyond_loopback_needs_a_token(system, command):
    assert_one_message(system.cli(command, "--host", "0.0.0.0"), "VITRAIL_TOKEN")


def test_long_addresses_are_served_up_to_a_limit(system):
    assert is_healthy(system, "?url=" + "a" * 60_000)
    assert b"address is past its limit" in urllib3.request("GET", f"{system.url}/?q={'a' * 70_000}").data
    with pytest.raises(VitrailError, match="too long"):
        system.api.get("/images", {"q": "a" * 70_000})
