"""Who the servers run as. PostgreSQL refuses to run as root."""

import os
from pathlib import Path
from typing import Any

# An id that distributions give to no account, so no other service shares the servers' rights.
SERVER_ID = 65_432


def server_user(cluster: Path) -> int:
    """The current user. Under root, it is the cluster's owner if that is an ordinary user."""
    return os.geteuid() or (cluster.stat().st_uid if cluster.exists() else 0) or SERVER_ID


def run_as(user: int) -> dict[str, Any]:
    """Options for `subprocess` that start a server as `user`, with none of our environment."""
    options: dict[str, Any] = {"env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if user != os.geteuid():
        options |= {"user": user, "group": SERVER_ID, "extra_groups": []}
    return options


def hand_over(folder: Path, user: int) -> None:
    """Make `user` the owner of a folder and all in it."""
    if os.geteuid() == 0 and folder.stat().st_uid != user:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, user, SERVER_ID, follow_symlinks=False)
