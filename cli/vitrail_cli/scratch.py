"""A collection on the server that lasts as long as a command runs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vitrail.errors import VitrailError
from vitrail_cli.client import Client
from vitrail_cli.output import note

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_RENEWALS_A_LIFE = 12


@contextmanager
def collection(client: Client, keep: bool) -> Iterator[str]:
    """Yield its name. If this process is killed outright, the server deletes it when the renewals stop."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _interrupt)
    scratch = client.post("/duplicates/scratch", {"keep": keep})
    name, ended = scratch["name"], threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(scratch["seconds"] / _RENEWALS_A_LIFE):
            with suppress(VitrailError):
                renew(client, name)

    try:
        if not keep:
            threading.Thread(target=keep_renewing, daemon=True).start()
        note(f'Indexing the list in the new collection "{name}".')
        yield name
    finally:
        ended.set()
        fate = f"The list stays on the server until you run: vitrail delete --collection {name}"
        note(fate if keep else _delete(client, name))


def renew(client: Client, name: str) -> None:
    client.post("/duplicates/scratch/renewal", {"name": name})


def _interrupt(*_: object) -> None:
    # A closing terminal sends several, and the second must not cut the cleanup short.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise KeyboardInterrupt


def _delete(client: Client, name: str) -> str:
    try:
        client.post("/removal", {"collection": name})
    except VitrailError as error:
        return f'{error} The server will delete "{name}" by itself.'
    return f'Deleted "{name}". The server keeps none of its rows, and no image that only it held.'
