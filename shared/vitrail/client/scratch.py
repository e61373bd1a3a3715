"""A collection on the server that lasts as long as a call runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vitrail.client.part import Part
from vitrail.errors import VitrailError

_RENEWALS_A_LIFE = 12


@contextmanager
def collection(client: Part, keep: bool) -> Iterator[str]:
    """Yield its name. If this process is killed outright, the server deletes it when the renewals stop."""
    scratch = client.api.post("/duplicates/scratch", {"keep": keep})
    name, ended = scratch["name"], threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(scratch["seconds"] / _RENEWALS_A_LIFE):
            with suppress(VitrailError):
                renew(client, name)

    try:
        if not keep:
            threading.Thread(target=keep_renewing, daemon=True).start()
        client.reporter.note(f'Indexing the list in the new collection "{name}".')
        yield name
    finally:
        ended.set()
        fate = f"The list stays on the server until you run: vitrail delete --collection {name}"
        client.reporter.note(fate if keep else _delete(client, name))


def renew(client: Part, name: str) -> None:
    client.api.post("/duplicates/scratch/renewal", {"name": name})


def _delete(client: Part, name: str) -> str:
    try:
        client.api.post("/removal", {"collection": name})
    except VitrailError as error:
        return f'{error} The server will delete "{name}" by itself.'
    return f'Deleted "{name}". The server keeps none of its rows, and no image that only it held.'
