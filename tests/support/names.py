"""A DNS server on loopback. It gives only loopback addresses, and asks no other server."""

import heapq
import os
import socket
import threading
import time
from contextlib import suppress

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import pytest


class NameServer:
    """A name's first label says how it is answered, as in `gone-7.test`.

    `gone`: no such name. `broken`: a server failure. `hang`: never. `slow`: after 2.5 s. Any other name under
    `.test` is 127.0.0.1, or the 127.0.0.N of `at-N`. The rest do not exist.
    """

    def __init__(self):
        self.asked = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self._socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        self._closed = True
        self._thread.join()
        self._socket.close()

    def _serve(self):
        due = []
        self._socket.settimeout(0.05)
        while not self._closed:
            with suppress(TimeoutError):
                packet, sender = self._socket.recvfrom(4096)
                if answer := self._answer(dns.message.from_wire(packet)):
                    heapq.heappush(due, (*answer, sender))
            while due and due[0][0] <= time.monotonic():
                self._socket.sendto(*heapq.heappop(due)[1:])

    def _answer(self, query):
        question, answer = query.question[0], dns.message.make_response(query, recursion_available=True)
        name = question.name.to_text(omit_final_dot=True).lower()
        kind, _, number = name.partition(".")[0].partition("-")
        self.asked.append(name)
        if kind == "gone" or not name.endswith(".test"):
            answer.set_rcode(dns.rcode.NXDOMAIN)
        elif kind == "hang":
            return None
        elif kind == "broken":
            answer.set_rcode(dns.rcode.SERVFAIL)
        elif question.rdtype == dns.rdatatype.A:
            address = f"127.0.0.{number if kind == 'at' else 1}"
            answer.answer.append(dns.rrset.from_text(question.name, 300, "IN", "A", address))
        return time.monotonic() + 2.5 * (kind == "slow"), answer.to_wire()


_SERVER = pytest.StashKey[NameServer]()


def pytest_configure(config):
    """Every test and every process that it starts asks this server, so no look-up leaves the machine."""
    server = config.stash[_SERVER] = NameServer()
    os.environ["VITRAIL_DNS_SERVERS"] = server.address
    config.add_cleanup(server.close)


@pytest.fixture
def name_server(pytestconfig):
    return pytestconfig.stash[_SERVER]
