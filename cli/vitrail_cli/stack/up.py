"""`vitrail up`: starting and stopping the whole stack."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr

from vitrail.errors import UnavailableError
from vitrail.settings import Settings, load_settings
from vitrail_cli.addresses import listen, local_url, require_safe
from vitrail_cli.output import note, say
from vitrail_cli.stack.broker import Redis
from vitrail_cli.stack.child import Child
from vitrail_cli.stack.data_folder import DataFolder
from vitrail_cli.stack.kernels import compiling_kernels
from vitrail_cli.stack.parts import (
    BROKER_URL,
    DATABASE_URL,
    SUBJECT_MODEL,
    allow_networks,
    keep_images_in,
    migrate_database,
    prepare_subject_model,
    publish_fetch_rules,
)
from vitrail_cli.stack.postgres import Postgres
from vitrail_cli.stack.programs import installed_programs
from vitrail_cli.stack.supervisor import Supervisor

# -P keeps files in the working folder from being imported in place of ours.
_VITRAIL = [sys.executable, "-P", "-m", "vitrail_cli"]


class _Web(Child):
    def __init__(self, host: str, port: int, needs_worker: bool, token: SecretStr | None) -> None:
        super().__init__("The web server", [*_VITRAIL, "web", f"--host={host}", f"--port={port}"])
        self._address = urlsplit(local_url(host, port)).netloc
        self._needs_worker = needs_worker
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    def is_ready(self) -> bool:
        with suppress(OSError, HTTPException), closing(HTTPConnection(self._address, timeout=5)) as server:
            server.request("GET", "/healthz", headers=self._headers)
            match json.load(server.getresponse()):
                case {"error": {"code": "no_worker"}}:
                    return not self._needs_worker
                case {"error": {"code": code, "message": message}}:
                    raise UnavailableError(code, message)
            return True
        return False


def run_stack(host: str, port: int, folder: Path | None, workers: int, allow_private: Sequence[str]) -> None:
    allow_networks(allow_private)
    settings = load_settings()
    require_safe(host, settings.token is not None)
    data, address = DataFolder(folder), local_url(host, port)
    keep_images_in(data)
    if (model := Path(settings.subject_model or "")).is_dir() and settings.subject_model:
        os.environ[SUBJECT_MODEL] = str(model.resolve())  # A worker may join from another folder.
    # The parts get the servers' URLs, and must not go looking for another stack.
    os.environ.pop("VITRAIL_DATA", None)
    # Otherwise macOS aborts a forked process that looks up a host or the system's proxies.
    os.environ["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] = "YES"

    with _until_signal(), data.locked(), Supervisor(data, address) as supervisor:
        with listen(host, port), compiling_kernels():
            prepare_subject_model(settings)
            supervisor.start(_embedded_servers(settings, data))
            migrate_database(load_settings())
            publish_fetch_rules(load_settings())  # so that no worker uses the rules of the previous start
        parts: list[Child] = [_Web(host, port, needs_worker=workers > 0, token=settings.token)]
        if workers:
            parts.append(Child("The worker", [*_VITRAIL, "worker", f"--workers={workers}"]))
        supervisor.start(parts)
        say(f"Vitrail is ready at {address}")
        note(f"Data folder: {data.path}. Press Ctrl-C to stop.")
        supervisor.keep_running()


def _embedded_servers(settings: Settings, data: DataFolder) -> list[Child]:
    """The servers that the settings do not name. Their URLs go into the environment."""
    servers: dict[str, Postgres | Redis] = {}
    if settings.database_url is None:
        servers[DATABASE_URL] = Postgres(installed_programs(), data)
        os.environ["VITRAIL_DATABASE_DISK"] = str(data.path)
    if settings.broker_url is None:
        servers[BROKER_URL] = Redis(installed_programs(), data)
    os.environ.update({variable: server.url() for variable, server in servers.items()})
    return list(servers.values())


@contextmanager
def _until_signal() -> Iterator[None]:
    """Leave the block at the first request to stop. Later ones must not cut the cleaning up short."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signals.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield
