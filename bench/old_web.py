"""A list like the old public ones, and loopback servers that behave like its hosts.

A host's name says what is wrong with it, and a URL's path says how long its answer takes.
"""

import asyncio
import multiprocessing
import socket
import struct
import zlib
from contextlib import ExitStack, contextmanager, suppress
from random import Random

# Shares of the hosts. With the URLs that are dead on living hosts, they make a fifth of the list.
DEAD_HOSTS = {"gone": 0.06, "hang": 0.02, "broken": 0.01, "refuses": 0.015, "silent": 0.005}
DEAD_URLS = {"404": 0.08, "403": 0.02, "page": 0.015, "500": 0.005}
REDIRECTED = 0.05
ROBOTS = b"User-agent: *\nDisallow: /admin/\nDisallow: /cart\n"
_REFUSING_ADDRESS = "127.0.0.2"


def make_list(hosts, count):
    """Returns `count` URLs in random order, and the set of those that lead to an image."""
    random = Random(19)

    def pick(shares):
        return random.choices([*shares, "ok"], [*shares.values(), 1 - sum(shares.values())])[0]

    # The largest hosts are alive, as in real lists.
    sites = [f"{pick(DEAD_HOSTS) if rank > hosts // 200 else 'ok'}-{rank}.test" for rank in range(hosts)]
    owners = sites + random.choices(sites, [(rank + 1) ** -0.8 for rank in range(hosts)], k=count - hosts)
    random.shuffle(owners)
    urls, good = [], set()
    for number, site in enumerate(owners):
        fate = pick(DEAD_URLS | {"moved": REDIRECTED})
        urls.append(f"http://{site}/{random.randint(50, 500)}/{fate}/{number}.jpg")
        if site.startswith("ok") and fate in ("ok", "moved"):
            good.add(urls[-1])
    return urls, good


@contextmanager
def serving(photos):
    """Answer DNS and HTTP on their usual ports. It needs a network namespace of its own."""
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 80), backlog=8192))
        names = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        names.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**23)
        names.bind(("127.0.0.1", 53))
        server = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(_serve(listener, names, photos))
        )
        server.start()
        stack.callback(server.kill)
        yield


async def _serve(listener, names, photos):
    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: _Web(photos), sock=listener, backlog=8192)
    await loop.create_datagram_endpoint(_Names, sock=names)
    await asyncio.Event().wait()


class _Names(asyncio.DatagramProtocol):
    """It packs its answers itself, since a DNS library would take much of the CPU that is being compared."""

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        end = query.index(0, 12) + 5
        kind = query[13 : 13 + query[12]].partition(b"-")[0]
        if kind == b"hang":
            return
        status = {b"ok": 0, b"refuses": 0, b"silent": 0, b"broken": 2}.get(kind, 3)
        record = b""
        if not status and query[end - 4 : end - 2] == b"\0\1":
            address = socket.inet_aton(_REFUSING_ADDRESS if kind == b"refuses" else "127.0.0.1")
            record = struct.pack(">HHHIH4s", 0xC00C, 1, 1, 300, 4, address)
        answer = (
            query[:2] + struct.pack(">5H", 0x8180 | status, 1, bool(record), 0, 0) + query[12:end] + record
        )
        delay = 0.005 + zlib.crc32(query[12 : end - 4]) % 95 / 1000
        asyncio.get_running_loop().call_later(delay, self.transport.sendto, answer, sender)


class _Web(asyncio.Protocol):
    def __init__(self, photos):
        self.photos = photos

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, request):
        if b"silent-" in request:
            return
        path = request.split(None, 2)[1].decode()
        delay = 50 + zlib.crc32(request) % 451 if path == "/robots.txt" else int(path.split("/")[1])
        asyncio.get_running_loop().call_later(delay / 1000, self.answer, path)

    def answer(self, path):
        status, more, body = 200, "", ROBOTS
        if path != "/robots.txt":
            _, _, fate, name = path.split("/")
            if fate == "ok":
                # A comment makes each file distinct, so that neither crawler can skip any work.
                photo = self.photos[int(name.removesuffix(".jpg")) % len(self.photos)]
                body = b"%b\xff\xfe\0\x12%16b%b" % (photo[:20], name.encode(), photo[20:])
            elif fate == "moved":
                status, more, body = 301, f"Location: {path.replace('moved', 'ok')}\r\n", b""
            else:
                status, body = (
                    200 if fate == "page" else int(fate),
                    b"<!doctype html><html>It is gone.</html>",
                )
        with suppress(ConnectionError):
            if not self.transport.is_closing():
                head = f"HTTP/1.1 {status} .\r\n{more}Content-Length: {len(body)}\r\n\r\n"
                self.transport.write(head.encode() + body)
