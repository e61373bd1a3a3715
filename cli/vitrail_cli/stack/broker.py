"""The embedded Redis. It only wakes workers, so it keeps nothing on disk."""

import socket
from pathlib import Path

from vitrail_cli.stack.account import run_as, server_user
from vitrail_cli.stack.child import Child
from vitrail_cli.stack.data_folder import DataFolder


class Redis(Child):
    def __init__(self, programs: Path, data: DataFolder) -> None:
        self._data = data
        self.socket = data.sockets / "redis.sock"
        settings = {
            "port": "0",
            "unixsocket": str(self.socket),
            "unixsocketperm": "700",
            "save": "",
            "appendonly": "no",
            "maxmemory-policy": "noeviction",  # Celery breaks when its keys are evicted
        }
        command = [str(programs / "redis-server")]
        for name, value in settings.items():
            command += [f"--{name}", value]
        user = server_user(data.cluster)
        super().__init__("Redis", command, data.path / "redis.log", cwd=data.sockets, **run_as(user))

    def url(self) -> str:
        return f"redis+socket://{self.socket}"

    def start(self) -> None:
        self._data.make_sockets_folder()
        super().start()

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0
