"""What one caller, one redirect or one false server can do to a real stack."""

import io
import json
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import psutil
import pytest
import urllib3
from PIL import Image
from tests.support.hosts import Host, jpeg, redirect
from tests.support.stack import Stack, free_port, wait_for

from vitrail import broker
from vitrail.context import Context
from vitrail.errors import UnavailableError
from vitrail.settings import Settings
from vitrail_cli import web_worker
from vitrail_cli.stack.programs import installed_programs
from vitrail_web import guesses, limits

TOKEN, SEARCH_TOKEN = "the-main-token-of-this-test", "the-search-token-of-this-test"
PROBES = ("/", "/healthz", "/api/v1/status")


@pytest.fixture(scope="module")
def own_host(certificate):
    """It speaks https and http on one port, as a name does on its two default ports."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_name("key.pem"))

    def accept():
        connection, address = host._server.socket.accept()
        is_tls = connection.recv(1, socket.MSG_PEEK) == b"\x16"
        return tls.wrap_socket(connection, server_side=True) if is_tls else connection, address

    with closing(Host()) as host:
        host._server.get_request = accept
        yield host


@pytest.fixture(scope="module")
def stack(tmp_path_factory, certificate, own_host):
    env = {
        "VITRAIL_TOKEN": TOKEN,
        "VITRAIL_SEARCH_TOKEN": SEARCH_TOKEN,
        "VITRAIL_OWN_HOSTS": json.dumps({own_host.name: {"headers": {"X-Key": "secret"}}}),
        "SSL_CERT_FILE": certificate,
    }
    with closing(Stack(tmp_path_factory.mktemp("bounds"), workers=1, env=env)) as stack:
        yield stack.start()


def ask(stack, path, token=TOKEN, headers=None, **body):
    """On a new connection, so that any of the web processes may take it."""
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    with urllib3.PoolManager(retries=False, timeout=60) as pool:
        return pool.request("POST" if body else "GET", stack.url + path, headers=headers, **body)


def search(stack, content, token=TOKEN):
    return ask(stack, "/api/v1/search", token, fields={"image": ("q", content)})


def web_processes(stack):
    return psutil.Process(stack.pids["web"]).children()


def still_answers(stack):
    return [ask(stack, path).status for path in PROBES] == [200] * len(PROBES)


@pytest.mark.parametrize(
    ("path", "field", "limit"),
    [("search", "url", limits.IMAGE_FETCHES), ("crawls", "list_url", limits.LIST_FETCHES)],
)
def test_slow_urls_are_bounded_while_all_else_answers(stack, start_host, path, field, limit):
    gate = threading.Event()
    host = start_host({"*": lambda handler: gate.wait(60) and handler.answer(404)})
    bound = limit.at_once * len(web_processes(stack))
    with ThreadPoolExecutor(bound + 8) as pool, ExitStack() as after:
        after.callback(gate.set)
        fields = {field: f"{host.url}/slow"}
        asked = [pool.submit(ask, stack, f"/api/v1/{path}", json=fields) for _ in range(bound + 8)]
        for _, done in zip(range(8), as_completed(asked), strict=False):
            assert (done.result().status, done.result().headers["Retry-After"]) == (429, "1")
        assert still_answers(stack)
        assert search(stack, jpeg(1)).status == 200
    assert host.most_open <= bound
    assert ask(stack, f"/api/v1/{path}", json=fields).json()["error"]["code"] == "http_404"


def test_slow_senders_hold_up_nobody_else(stack):
    upload = (
        f"POST /api/v1/search HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {SEARCH_TOKEN}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 1000000\r\n\r\n--b"
    )
    count = limits.UPLOADS.at_once * len(web_processes(stack)) + 8
    with ExitStack() as connections:

        def send(text):
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", stack.port)))
            connection.sendall(text.encode())
            connection.setblocking(False)
            return connection

        def is_refused(connection):
            with suppress(BlockingIOError):
                return connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 429"
            return False

        for text in ["", "GET / HTTP/1.1\r\nHo"] * count:
            send(text)
        uploads = [send(upload) for _ in range(count)]
        wait_for(lambda: sum(map(is_refused, uploads)) >= 8, 20)
        assert still_answers(stack)
        assert search(stack, jpeg(1)).status == 200


def test_a_client_that_sends_its_whole_upload_first_still_gets_the_refusal(stack):
    answer = ask(stack, "/api/v1/crawls", SEARCH_TOKEN, fields={"file": ("list.csv", bytes(30_000_000))})
    assert answer.json()["error"]["code"] == "search_only"


def test_a_sender_that_drips_is_dropped():
    ours, theirs = socket.socketpair()
    with theirs, web_worker.PacedSocket(fileno=ours.detach()) as paced:
        paced.setblocking(True)
        paced.patience = 0.3
        with pytest.raises(ConnectionResetError):  # noqa: PT012 - any of the reads may be the last
            for _ in range(20):
                (drip := threading.Timer(0.1, theirs.send, [b"x"])).start()
                paced.recv(1)
        drip.join()


def test_large_images_are_decoded_one_at_a_time(stack):
    side, file = 7000, io.BytesIO()
    Image.new("RGBA", (side, side)).save(file, "PNG", compress_level=1)
    processes = web_processes(stack)

    def memory():
        return sum(process.memory_info().rss for process in processes)

    before = peak = memory()
    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(search, stack, file.getvalue()) for _ in range(8)]
        while not all(each.done() for each in asked):
            peak = max(peak, memory())
            time.sleep(0.01)
    assert {200} <= {each.result().status for each in asked} <= {200, 429}
    assert peak - before < 3 * (side * side * 4)


def test_an_idle_connection_stays_open(stack):
    with closing(HTTPConnection("127.0.0.1", stack.port)) as connection:
        for pause in (3.5, 0):  # gunicorn's default closes it after 2 or 3 seconds
            connection.request("GET", "/livez")
            assert json.load(connection.getresponse()) == {"status": "alive"}
            time.sleep(pause)


def test_own_headers_follow_no_redirect_to_plain_http(stack, own_host, start_host):
    secure, plain = f"https://{own_host.name}", own_host.url
    own_host.routes |= {"/down": redirect(f"{plain}/1.jpg"), "/up": redirect(f"{secure}/2.jpg")}
    other = start_host({"/over": redirect(f"{plain}/3.jpg")})

    def sent():
        keys = [(asked.path, "X-Key" in asked.headers) for asked in own_host.asked]
        own_host.asked.clear()
        return keys

    assert stack.crawl([f"{secure}/down"])["indexed"] == 1
    assert sent() == [("/robots.txt", True), ("/down", True), ("/robots.txt", False), ("/1.jpg", False)]
    for url in (f"{secure}/down", f"{plain}/up", f"{other.url}/over"):
        stack.api.post("/queries", {"url": url})
    assert sent() == [("/down", True), ("/1.jpg", False), ("/up", True), ("/2.jpg", True), ("/3.jpg", False)]


def test_guesses_are_counted_over_all_processes_and_lock_nobody_out(stack):
    def guess(number):
        return ask(stack, "/api/v1/status", f"wrong-{number}").status

    assert still_answers(stack)
    with ThreadPoolExecutor(40) as pool:
        assert {guess(number) for number in range(guesses.FREE_GUESSES)} == {401}
        flood = pool.map(guess, range(40))
        assert still_answers(stack)
        statuses = list(flood)
    assert statuses.count(429) >= 38  # A guess or two may have been forgotten meanwhile.


def test_a_proxy_that_leaves_no_mark_cannot_publish_a_server_without_a_token(system, nginx, certificate):
    unmarked = 'proxy_http_version 1.1; proxy_set_header Connection "";'
    port = nginx(f"location / {{ proxy_pass {system.url}; {unmarked} }}")
    with urllib3.PoolManager(ssl_context=ssl.create_default_context(cafile=certificate)) as pool:
        answer = pool.request("GET", f"https://127.0.0.1:{port}/api/v1/status")
        assert (answer.status, answer.json()["error"]["code"]) == (403, "token_needed")
        assert pool.request("GET", f"{system.url}/api/v1/status").status == 200


def test_rediss_verifies_the_certificate_and_its_name(certificate, monkeypatch):
    port = free_port()
    options = {"port": 0, "bind": "127.0.0.1", "save": "", "tls-port": port, "tls-auth-clients": "no"}
    options |= {"tls-cert-file": certificate, "tls-key-file": certificate.with_name("key.pem")}
    command = [str(part) for name, value in options.items() for part in (f"--{name}", value)]

    def refusal(host, query=""):
        url = f"rediss://{host}:{port}/0{query}"
        try:
            broker.require_answer(Context(Settings(database_url="postgresql://unused", broker_url=url)))
        except UnavailableError as error:
            return error.message
        return None

    with subprocess.Popen([installed_programs() / "redis-server", *command]) as server, ExitStack() as after:
        after.callback(server.terminate)
        wait_for(lambda: not refusal("127.0.0.1", f"?ssl_ca_certs={certificate}"), 20)
        assert "certificate verify failed" in refusal("127.0.0.1")
        assert not refusal("127.0.0.1", "?ssl_cert_reqs=none")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert not refusal("127.0.0.1")
        assert "mismatch" in refusal("localhost")
