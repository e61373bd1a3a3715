import hashlib
import io
import threading

import pytest
from flask import Flask, Response, request
from tests.support.stack import free_port
from werkzeug.serving import make_server

from vitrail.client.connection import Connection
from vitrail.errors import NotFoundError, UnavailableError

app = Flask(__name__)


@app.route("/api/v1/echo", methods=["GET", "POST"])
def echo():
    return {
        "authorization": request.headers.get("Authorization"),
        "query": request.args.to_dict(flat=False),
        "json": request.get_json(silent=True),
        "form": request.form.to_dict(flat=False),
        "files": [
            [name, file.filename, hashlib.sha256(file.read()).hexdigest()]
            for name, file in request.files.items(multi=True)
        ],
    }


@app.delete("/api/v1/images/<int:image>")
def delete(image):
    return ("", 204) if image == 1 else ({"error": {"code": "no_image", "message": "No such image."}}, 404)


@app.get("/api/v1/export")
def export():
    return Response(iter([b"a,b\n"] * 1000), headers={"Content-Length": request.args["promised"]})


@pytest.fixture(scope="module")
def server():
    server = make_server("127.0.0.1", 0, app)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield f"127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture
def client(server):
    client = Connection(server, "secret")
    yield client
    client.close()


def test_json_calls_carry_the_token_the_query_and_the_body(client):
    answer = client.post("/echo", {"urls": ["é"]}, {"tag": ["a&b", "c"], "dry": True, "limit": None})
    assert answer["authorization"] == "Bearer secret"
    assert answer["query"] == {"tag": ["a&b", "c"], "dry": ["true"]}
    assert answer["json"] == {"urls": ["é"]}
    assert client.delete("/images/1") is None


def test_uploads_arrive_whole_whatever_their_names(client):
    large = bytes(range(256)) * 5000
    files = [("file", 'my "été".csv', io.BytesIO(large)), ("file", "line\r\nbreak", b"")]
    answer = client.upload("/echo", files, {"collection": "Шоп", "column": None})
    assert answer["form"] == {"collection": ["Шоп"]}
    assert answer["files"] == [
        ["file", 'my "été".csv', hashlib.sha256(large).hexdigest()],
        ["file", "line%0D%0Abreak", hashlib.sha256(b"").hexdigest()],
    ]


def test_a_download_that_breaks_off_is_an_error(client):
    assert b"".join(client.download("/export", {"promised": 4000})) == b"a,b\n" * 1000
    with pytest.raises(UnavailableError, match="failed"):
        b"".join(client.download("/export", {"promised": 4001}))


def test_api_errors_keep_their_code_and_message(client):
    with pytest.raises(NotFoundError, match="No such image") as raised:
        client.delete("/images/2")
    assert raised.value.code == "no_image"


def test_another_kind_of_server_is_recognized(client):
    with pytest.raises(UnavailableError, match="not as Vitrail does"):
        client.get("/unknown")


def test_a_missing_server_is_explained():
    with pytest.raises(UnavailableError, match="Start one with `vitrail up`"):
        Connection(f"http://127.0.0.1:{free_port()}").get("/crawls")


def test_proxies_do_not_capture_loopback(client, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert client.get("/echo")["query"] == {}
