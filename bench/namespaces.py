"""Two web servers and three workers that share no disk must give the same answers.

sudo python -m bench.namespaces DATA

Each has a network namespace and a temporary folder of its own, and its root file system is read-only.
All run inside one more namespace, so no packet leaves it. It needs root, iproute2 and socat.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from bench.made_up_index import photos_in
from bench.stacks import fresh_stack
from tests.support.stack import VITRAIL, wait_for

from vitrail.client.connection import Connection
from vitrail.errors import UnavailableError

HUB = "10.77.0.1"
TOKEN = "a-token-for-this-benchmark-9471"
MODES = ("similar", "copies", "coefficients")
ISOLATE = 'mount -o remount,bind,ro / && mount -t tmpfs tmpfs "$TMPDIR" && exec "$@"'


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def start(running, command, **options):
    process = running.enter_context(subprocess.Popen(command, **options))
    running.callback(process.terminate)


def start_node(running, number, *arguments):
    name = f"vitrail-{os.getpid()}-{number}"
    ip(f"netns add {name}")
    running.callback(ip, f"netns delete {name}")
    ip(f"link add node{number} up master hub type veth peer name eth0 netns {name}")
    ip(f"-n {name} address add 10.77.0.{number}/24 dev eth0")
    ip(f"-n {name} link set eth0 up")
    folder = running.enter_context(tempfile.TemporaryDirectory())
    env = os.environ | {
        "VITRAIL_DATABASE_URL": f"postgresql://vitrail@{HUB}/postgres?sslmode=disable",
        "VITRAIL_BROKER_URL": f"redis://{HUB}",
        "VITRAIL_TOKEN": TOKEN,
        "TMPDIR": folder,
        "NUMBA_CACHE_DIR": folder,
    }
    start(running, ["ip", "netns", "exec", name, "sh", "-c", ISOLATE, "sh", *VITRAIL, *arguments], env=env)


def answers(client, queries):
    def ask(path, mode):
        results = client.upload("/search", [("image", "query", path.read_bytes())], {"mode": mode})["results"]
        return [(result["id"], result["score"]) for result in results]

    return [ask(path, mode) for path in queries for mode in MODES]


def has_workers(client):
    with suppress(UnavailableError):
        return len(client.get("/workers")["workers"]) == 3


def compare(stack, webs, data):
    wait_for(lambda: all(map(has_workers, webs)), 900)
    stack.cli("add", data / "corel1k", "--wait").check_returncode()
    wait_for(lambda: len(set(stack.sql("SELECT key_table FROM segments WHERE built"))) == 3)
    wait_for(lambda: not stack.sql("TABLE jobs"))
    queries = photos_in(data / "corel1k")[::20]
    first, second = (answers(web, queries) for web in webs)
    print(f"{sum(a == b for a, b in zip(first, second, strict=True))} of {len(first)} answers are the same.")

    deleted = {answer[0][0] for answer in first[:: len(MODES)]}
    for image_id in deleted:
        webs[0].delete(f"/images/{image_id}")
    shown = {image_id for answer in answers(webs[1], queries) for image_id, _ in answer}
    print(f"Of {len(deleted)} images deleted on one server, the other shows {len(deleted & shown)}.")


def run(data):
    for command in ("link set lo up", "link add hub up type bridge", f"address add {HUB}/24 dev hub"):
        ip(command)
    with fresh_stack(workers=0, env={"VITRAIL_TOKEN": TOKEN}) as stack, ExitStack() as running:
        for port, socket in [(5432, ".s.PGSQL.5432"), (6379, "redis.sock")]:
            listen = f"TCP-LISTEN:{port},bind={HUB},fork,nodelay"
            start(running, ["socat", listen, f"UNIX-CONNECT:{stack.data.sockets / socket}"])
        for number in (2, 3):
            start_node(running, number, "web", f"--host=10.77.0.{number}")
        for number in (4, 5, 6):
            start_node(running, number, "worker", "--workers=1")
        webs = [running.enter_context(closing(Connection(f"http://10.77.0.{n}:8000", TOKEN))) for n in (2, 3)]
        compare(stack, webs, data)


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv, "--inside"])
    run(Path(sys.argv[1]))
