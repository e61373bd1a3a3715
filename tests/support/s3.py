"""A real S3 server on loopback: rclone's, from conda-forge. It checks each request's signature."""

import itertools
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from tests.support.stack import free_port, wait_for

from vitrail_cli.stack.programs import installed

_KEY, _SECRET = "test-key", "test-secret-7f3a9c"
_numbers = itertools.count()


class Bucket(NamedTuple):
    url: str
    folder: Path
    """Where the server keeps its objects, each as a file."""
    env: dict[str, str]


@pytest.fixture
def s3_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    rclone = installed(("rclone >=1.70",), "rclone", "rclone, for its S3 server") / "rclone"
    options = [f"--addr=127.0.0.1:{port}", f"--auth-key={_KEY},{_SECRET}", "--config="]
    options.append("--dir-cache-time=1ms")  # Tests change its files. With none at all, it spins.

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([rclone, "serve", "s3", "--quiet", *options, folder]) as server:
        try:
            wait_for(answers)
            yield folder, f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """An empty bucket, with the variables that reach it set."""
    root, endpoint = s3_server
    folder = root / f"bucket-{next(_numbers)}"
    folder.mkdir()
    env = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": _KEY,
        "AWS_SECRET_ACCESS_KEY": _SECRET,
        "AWS_REGION": "us-east-1",
    }
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return Bucket(f"s3://{folder.name}", folder, env)
