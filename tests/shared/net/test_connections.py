"""Answers and certificates that browsers take."""

import gzip
import ssl
import time
from datetime import UTC, datetime

import brotli
import pytest
import trustme
from aiohttp import compression_utils
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from tests.support.hosts import jpeg, redirect, status

from vitrail.net.connections import tls_context
from vitrail.net.download import download
from vitrail.net.failures import FetchError
from vitrail.settings import Settings

zstd = pytest.importorskip(compression_utils.ZstdDecompressor.__module__)

BODY = jpeg(1)
LENGTH = b"Content-Length: %d\r\n" % len(BODY)
OK = b"HTTP/1.1 200 OK\r\n"


def fetch(url, **settings):
    return download(url, Settings(allow_private="127.0.0.1/32", **settings))


def raw(*pieces):
    def answer(handler):
        handler.close_connection = True
        for piece in pieces:
            handler.wfile.write(piece)
            time.sleep(0.005)

    return answer


@pytest.mark.parametrize(
    "pieces",
    [
        [OK + LENGTH * 2 + b"\r\n" + BODY],
        [b"HT", OK[2:] + LENGTH, LENGTH.lower() + b"\r", b"\n" + BODY[:9], BODY[9:]],
        [OK + b"Content-Length: %d, %d\r\n\r\n%b" % (len(BODY), len(BODY), BODY)],
        [OK + LENGTH + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)],
        [OK + b"Link: </a>\r\n" * 500 + LENGTH + b"\r\n" + BODY],
        [OK + b"no colon\r\nA Name: b\r\n: c\r\nFolded: d\r\n e\r\n" + LENGTH + b"\r\n" + BODY],
        [b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + LENGTH * 2 + b"\r\n" + BODY],
        [(OK + LENGTH * 2 + b"\r\n").replace(b"\r", b"") + BODY],
    ],
    ids=["twice", "in pieces", "listed", "and chunks", "many", "not headers", "after hints", "line feeds"],
)
def test_heads_that_browsers_take(start_host, pieces):
    assert fetch(start_host({"/a": raw(*pieces)}).url + "/a") == BODY


@pytest.mark.parametrize(
    "answer",
    [OK + LENGTH + b"Content-Length: 9\r\n\r\n" + BODY, OK + b"A: b\r\n" * 100_000, b"SSH-2.0\r\n"],
    ids=["lengths disagree", "endless", "not HTTP"],
)
def test_heads_that_they_refuse(start_host, answer):
    with pytest.raises(FetchError, match="not valid HTTP"):
        fetch(start_host({"/a": raw(answer)}).url + "/a")


@pytest.mark.parametrize(
    ("name", "pack"),
    [("br", lambda data: brotli.compress(data, quality=1)), ("zstd", zstd.compress), ("gzip", gzip.compress)],
)
def test_a_packed_body_is_unpacked_within_the_limit(start_host, name, pack):
    bodies = {"/a": BODY, "/bomb": bytes(2**23)}
    host = start_host({path: status(200, {"Content-Encoding": name}, pack(bodies[path])) for path in bodies})

    assert fetch(f"{host.url}/a") == BODY
    with pytest.raises(FetchError, match="larger than the limit"):
        fetch(f"{host.url}/bomb", max_image_bytes=2**20)


@pytest.mark.parametrize(("encoding", "sent"), [("latin-1", "/caf%E9/1.jpg"), ("utf-8", "/caf%C3%A9/1.jpg")])
def test_a_location_is_sent_back_in_its_own_bytes(start_host, encoding, sent):
    host = start_host({"/a": redirect("/café/1.jpg".encode(encoding).decode("latin-1"))})

    assert fetch(f"{host.url}/a") == BODY
    assert host.paths == ["/a", sent]


@pytest.fixture
def trust(tmp_path, monkeypatch):
    def trust(pem):
        (tmp_path / "trusted.pem").write_bytes(pem)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))
        tls_context.cache_clear()

    yield trust
    tls_context.cache_clear()


def secure_host(start_host, certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return start_host(tls=context).named("pictures.test") + "/1.jpg"


def test_a_home_made_authority_works_on_every_python(start_host, trust):
    """Like that of `openssl req -x509`, it names no key usage."""
    authority = trustme.CA()
    whole = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    dates = whole.not_valid_before_utc, whole.not_valid_after_utc
    kept = [extension for extension in whole.extensions if not isinstance(extension.value, x509.KeyUsage)]
    plain = x509.CertificateBuilder(whole.subject, whole.subject, key.public_key(), 1, *dates, kept)
    trust(plain.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    assert fetch(secure_host(start_host, authority.issue_cert("pictures.test"))) == BODY

    intermediate = trustme.CA().create_child_ca()
    trust(intermediate.cert_pem.bytes())
    assert fetch(secure_host(start_host, intermediate.issue_cert("pictures.test"))) == BODY


def test_a_refused_certificate_names_the_check(start_host, trust):
    authority = trustme.CA()
    trust(authority.cert_pem.bytes())
    alone = authority.create_child_ca().issue_cert("pictures.test")
    alone.private_key_and_cert_chain_pem = trustme.Blob(
        alone.private_key_pem.bytes() + alone.cert_chain_pems[0].bytes()
    )
    for certificate, words in [
        (alone, "omits its intermediate certificate"),
        (trustme.CA().issue_cert("pictures.test"), "SSL_CERT_FILE"),
        (authority.issue_cert("other.test"), "Hostname mismatch"),
        (authority.issue_cert("pictures.test", not_after=datetime(2020, 1, 1, tzinfo=UTC)), "has expired"),
    ]:
        with pytest.raises(FetchError, match=words) as caught:
            fetch(secure_host(start_host, certificate))
        assert caught.value.code == "certificate"
