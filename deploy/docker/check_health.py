"""A container's health check: `check_health.py web PORT` or `check_health.py worker`."""

import socket
import sys
from http.client import HTTPConnection


def web_answers(port: str) -> bool:
    server = HTTPConnection("127.0.0.1", int(port), timeout=10)
    server.request("GET", "/livez")
    return server.getresponse().status == 200


def worker_reports() -> bool:
    """A worker's name is its host's and a random ending."""
    from vitrail.context import Context
    from vitrail.settings import load_settings
    from vitrail.store.monitoring import workers
    from vitrail_cli.secret_files import read_secret_files

    read_secret_files()
    with Context(load_settings()).database.transaction() as cursor:
        return socket.gethostname() in {worker.name.rpartition("-")[0] for worker in workers.alive(cursor)}


if __name__ == "__main__":
    healthy = web_answers(sys.argv[2]) if sys.argv[1] == "web" else worker_reports()
    sys.exit(0 if healthy else 1)
