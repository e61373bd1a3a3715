"""Loopback image hosts for benchmarks: nginx for speed, and many slow ones."""

import asyncio
import multiprocessing
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.stack import free_port, wait_for

NGINX = """daemon off; master_process off; pid {scratch}/pid; events {{ worker_connections 4096; }}
http {{
    access_log off; sendfile on; keepalive_requests 100000;
    {temporary}
    server {{ listen 127.0.0.1:{port} backlog=4096; root {folder}; }}
}}"""


@contextmanager
def nginx(folder):
    """Serve a folder, and yield a list with the one base URL."""
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {scratch};" for kind in kinds)
        config = Path(scratch, "nginx.conf")
        config.write_text(NGINX.format(scratch=scratch, port=port, folder=folder, temporary=temporary))
        with subprocess.Popen(["nginx", "-e", f"{scratch}/log", "-c", config]) as server:
            try:
                wait_for(Path(scratch, "pid").exists)
                yield [f"http://127.0.0.1:{port}"]
            finally:
                server.terminate()


@contextmanager
def slow_hosts(folder, count, delay):
    """Serve a folder from `count` ports that each answer after `delay` seconds, and yield their base URLs."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        server = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(_serve(listeners, folder, delay))
        )
        server.start()
        stack.callback(server.kill)
        yield [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def spread(names, bases):
    return [f"{bases[number % len(bases)]}/{name}" for number, name in enumerate(names)]


async def _serve(listeners, folder, delay):
    async def answer(reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                await asyncio.sleep(delay)
                file = folder / Path(head.split()[1].decode()).name
                status, body = (200, file.read_bytes()) if file.is_file() else (404, b"")
                writer.write(b"HTTP/1.1 %d .\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))
        writer.close()

    for listener in listeners:
        await asyncio.start_server(answer, sock=listener)
    await asyncio.Event().wait()
