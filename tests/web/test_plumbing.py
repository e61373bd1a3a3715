import io
import re

import openapi_spec_validator
import pytest
from flask import Blueprint, Response
from pydantic import BaseModel

from vitrail import errors
from vitrail.fields import Id, Name
from vitrail.lists.rows import AmbiguousColumnError
from vitrail.settings import Settings
from vitrail_web.app import create_app
from vitrail_web.plumbing import ApiBlueprint, Upload, download, image_body

FAILURES = {
    400: AmbiguousColumnError(["a", "b"]),
    404: errors.NotFoundError("gone", "Gone."),
    409: errors.ConflictError("taken", "Taken."),
    413: errors.TooLargeError("big", "Big."),
    429: errors.BusyError("busy", "Busy."),
    500: RuntimeError("a secret"),
    503: errors.UnavailableError("away", "Away."),
}


class Fields(BaseModel):
    name: Name = "nobody"
    ids: list[Id] | None = None
    labels: dict[str, str] = {}


class FieldsWithFile(Fields):
    file: Upload | None = None


class Echo(Fields):
    content: str | None


@pytest.fixture
def client():
    routes = ApiBlueprint("trial", __name__)

    @routes.operation("POST", "/echo", status=202, limit=image_body)
    def echo(fields: FieldsWithFile) -> Echo:
        """Say it back."""
        return Echo(**dict(fields), content=fields.file.read().decode() if fields.file else None)

    @routes.operation("GET", "/fail/<int:status>", produces=["text/csv"])
    def fail(status: Id, fields: Fields) -> Response:
        def chunks():
            if status in FAILURES:
                raise FAILURES[status]
            yield from (b"a\n", b"b\n")

        return download(chunks(), "../rows.csv", "text/csv")

    api = Blueprint("trial_api", __name__, url_prefix="/api/v1")
    api.register_blueprint(routes)
    app = create_app(Settings(database_url="postgresql://unused", max_image_bytes=2**20))
    app.register_blueprint(api)
    return app.test_client()


FORM = {"name": "a", "ids": ["1", "2"], "labels": '{"k": "v"}'}


@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"name": "a", "ids": [1, 2], "labels": {"k": "v"}}},
        {"data": FORM},
        {"data": FORM, "content_type": "multipart/form-data"},
        {"query_string": FORM},
    ],
)
def test_every_encoding_gives_the_same_fields(client, sent):
    answer = client.post("/api/v1/echo", **sent)
    assert answer.status_code == 202
    assert answer.json == {"name": "a", "ids": [1, 2], "labels": {"k": "v"}, "content": None}


def test_empty_form_fields_are_absent(client):
    answer = client.post("/api/v1/echo", data={"name": "", "ids": "", "file": (io.BytesIO(), "")})
    assert answer.json == {"name": "nobody", "ids": None, "labels": {}, "content": None}


def test_a_file_arrives(client):
    assert client.post("/api/v1/echo", data={"file": (io.BytesIO(b"hi"), "a.txt")}).json["content"] == "hi"


@pytest.mark.parametrize(
    ("body", "media_type", "status", "words"),
    [
        ("nmae=a", "application/x-www-form-urlencoded", 400, "no field 'nmae'"),
        ("name=a&name=b", "application/x-www-form-urlencoded", 400, "more than once"),
        ("file=a.jpg", "application/x-www-form-urlencoded", 400, "must be a file"),
        ('{"ids": [1, "x"]}', "application/json", 400, "ids.1 must be a whole number"),
        ('{"name": "\\ud800"}', "application/json", 400, "not valid JSON"),
        ("[]", "application/json", 400, "JSON object"),
        pytest.param("[" * 100_000, "application/json", 400, "recursion limit", id="deep"),
        pytest.param(" " * 2**21, "application/json", 413, "limit of 1 MiB", id="long"),
        ("hello", "text/plain", 415, "application/json"),
    ],
)
def test_bad_bodies_are_refused_with_their_cause(client, body, media_type, status, words):
    answer = client.post("/api/v1/echo", data=body, content_type=media_type)
    assert answer.status_code == status
    assert words in answer.json["error"]["message"]


def test_a_chunked_body_is_refused_rather_than_cut(client):
    answer = client.post(
        "/api/v1/echo",
        data="name=a" + "&" * 2**21,
        content_type="application/x-www-form-urlencoded",
        headers={"Transfer-Encoding": "chunked"},
        environ_overrides={"wsgi.input_terminated": True},
    )
    assert answer.status_code == 413


@pytest.mark.parametrize("status", FAILURES)
def test_errors_share_one_shape(client, status):
    answer = client.get(f"/api/v1/fail/{status}")
    assert answer.status_code == status
    assert set(answer.json["error"]) == {"code", "message"} | ({"candidates"} if status == 400 else set())
    assert ("Retry-After" in answer.headers) == (status in (429, 503))
    assert "secret" not in answer.text


def test_routing_errors_share_it_too(client):
    assert client.get("/api/v1/nothing").json["error"]["code"] == "not_found"
    assert client.get(f"/api/v1/fail/{2**70}").json["error"]["code"] == "bad_request"
    answer = client.get("/api/v1/echo")
    assert answer.json["error"]["code"] == "method_not_allowed"
    assert "POST" in answer.headers["Allow"]


def test_a_download_streams(client):
    answer = client.get("/api/v1/fail/200")
    assert answer.text == "a\nb\n"
    assert answer.headers["Content-Disposition"] == "attachment; filename=rows.csv"


def test_the_openapi_document_is_valid():
    client = create_app(Settings(database_url="postgresql://unused")).test_client()
    openapi_spec_validator.validate(client.get("/api/v1/openapi.json").json)


def test_the_openapi_document_follows_the_models(client):
    paths = client.get("/api/v1/openapi.json").json["paths"]
    echo = paths["/api/v1/echo"]["post"]
    bodies = echo["requestBody"]["content"]
    assert echo["summary"] == "Say it back."
    assert "file" in bodies["multipart/form-data"]["schema"]["properties"]
    assert list(bodies["application/json"]["schema"]["properties"]) == ["name", "ids", "labels"]
    assert echo["responses"]["202"]["content"]["application/json"]["schema"]["$ref"].endswith("/Echo")
    parameters = paths["/api/v1/fail/{status}"]["get"]["parameters"]
    assert [(each["name"], each["in"]) for each in parameters[:2]] == [("status", "path"), ("name", "query")]


def test_the_openapi_document_allows_for_json_downloads(client):
    answer = client.get("/api/v1/openapi.json").json["paths"]["/api/v1/analysis"]["get"]["responses"]["200"]
    model, download = answer["content"]["application/json"]["schema"]["anyOf"]
    assert (model["$ref"].rpartition("/")[2], download) == ("AnalysisAnswer", {"type": "object"})


def test_routes_on_one_path_name_its_variables_alike(client):
    paths = client.get("/api/v1/openapi.json").json["paths"]
    assert len({re.sub(r"\{\w+\}", "", path) for path in paths}) == len(paths)


def test_json_sent_as_a_form_is_told_so(client):
    response = client.post(
        "/api/v1/echo", data='{"name": "x"}', content_type="application/x-www-form-urlencoded"
    )
    assert response.status_code == 415
    assert "Content-Type: application/json" in response.json["error"]["message"]
