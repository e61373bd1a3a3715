import os
from ipaddress import ip_network

import pytest
from tests.support.stack import run_vitrail

from vitrail_cli.stack.parts import joined_settings


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return os.environ


def test_joining_takes_the_stacks_servers_and_settings(system, environment):
    environment["VITRAIL_DATABASE_URL"] = "postgresql:///another"
    settings = joined_settings(system.data.path, ["10.1.0.0/16"])
    assert settings.database_url.get_secret_value() == system.database_url
    assert settings.broker_url.get_secret_value() == system.broker_url
    assert settings.allow_private == [ip_network("127.0.0.0/8"), ip_network("10.1.0.0/16")]
    assert settings.retry_seconds == 0.05


def test_a_joining_process_may_have_settings_of_its_own(system, environment):
    environment["VITRAIL_RETRY_SECONDS"] = "7"
    assert joined_settings(system.data.path).retry_seconds == 7


@pytest.mark.parametrize("command", ["web", "worker", "migrate"])
def test_parts_say_when_there_is_no_stack_to_join(tmp_path, command):
    result = run_vitrail(command, "--data", tmp_path / "nothing")
    assert result.returncode == 1
    assert "No stack is running" in result.stderr


def test_parts_refuse_a_database_until_it_is_migrated(empty_database_url, broker_url):
    env = {"VITRAIL_DATABASE_URL": empty_database_url, "VITRAIL_BROKER_URL": broker_url}
    assert "Run `vitrail migrate`" in run_vitrail("worker", env=env).stderr
    assert run_vitrail("migrate", env=env).returncode == 0
    assert "Steps applied: 0" in run_vitrail("migrate", env=env).stdout


def test_a_bad_network_is_named():
    result = run_vitrail("up", "--allow-private", "intranet")
    assert result.returncode == 2
    assert "'intranet' does not appear to be an IPv4 or IPv6 network" in result.stderr


def test_a_joined_worker_does_the_work_even_after_the_stack_restarts(start_stack, host):
    stack = start_stack(workers=0)
    worker = stack.add_worker()
    assert stack.crawl(host.urls([1, 2]))["indexed"] == 2
    stack.stop()
    assert stack.start().crawl(host.urls([3, 4]))["indexed"] == 2
    assert worker.poll() is None
