"""Every route that reads is walked, so one added later is covered too."""

import io
import itertools
import json
import re
from contextlib import closing
from typing import Literal, get_args, get_origin

import pyarrow.parquet as pq
import pytest
from tests.support import duplicates
from tests.support.hosts import jpeg, redirect, serve_seed

from vitrail.redaction import hide_passwords, hide_passwords_and_signatures
from vitrail.settings import Settings
from vitrail_web.app import create_app

OWNER, SEARCHER = "the-main-token-of-this-test", "the-search-token-of-this-test"
PASSWORD, SIGNATURE = "hunter2xyz", "5ecre7ab"
SIGNED = [
    f"https://a.test/1.jpg?w=1\\u0026sig={SIGNATURE}",
    f"https://a.test/1.jpg?X-Amz-Expires=60&X-Amz-Signature={SIGNATURE}",
    f"https://a.test/1.jpg?sv=2024&amp;sig=ab%2B{SIGNATURE}%3D",
    f"https://a.test/1.jpg?__token__=exp=1~hmac={SIGNATURE}",
    f"https://a.test/1.jpg?w=200&s={SIGNATURE}",
    f"https://a.test/1.jpg?anything=0123456789-{SIGNATURE}-0123456789",
    f"https://a.test/image/s--{SIGNATURE}--/1.jpg",
    f"https://{SIGNATURE}@a.test/1.jpg",
    f"https://a.test/resize?url=https%3A%2F%2Fb.test%2F1.jpg%3Fsig%3D{SIGNATURE}",
    f"https://a.test/resize?url=https%3A%2F%2Fann%3A{SIGNATURE}%40b.test%2F1.jpg",
]
WITH_PASSWORD = [f"{start}ann:{PASSWORD}@a.test/1.jpg" for start in ("https://", "//", "", "http:/")]


@pytest.fixture
def connect():
    """Call it with a database's URL, to get a client for each token."""
    apps = []

    def connect(database_url, **more):
        tokens = {"token": OWNER, "search_token": SEARCHER, "allow_private": "127.0.0.0/8"}
        apps.append(app := create_app(Settings(database_url=database_url, **tokens, **more)))
        clients = app.test_client(), app.test_client()
        for client, token in zip(clients, (OWNER, SEARCHER), strict=True):
            client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return clients

    yield connect
    for app in apps:
        app.extensions["vitrail"].database.close()


def text_of(answer):
    with closing(answer):
        if answer.data.startswith(b"PAR1"):
            return str(pq.read_table(io.BytesIO(answer.data)).to_pylist())
        return f"{answer.headers}{answer.data.decode(errors='replace')}"


def choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def addresses(app, known):
    """Each GET route, with the fields that it knows, and once with each value of each field of choices."""
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and rule.endpoint != "static":
            ids = {"id": known["crawl_id"]} if rule.rule.startswith("/crawls") else {}
            ids |= {"id": known["job_id"]} if rule.rule.startswith("/duplicates") else {}
            ids |= {"id": known["dataset_id"], "name": "00000.tar"} if "/datasets/" in rule.rule else {}
            path = rule.build({name: (known | ids).get(name, 1) for name in rule.arguments})[1]
            model = getattr(app.view_functions[rule.endpoint], "fields", None)
            fields = model.model_fields if model else {}
            taken = fields if rule.rule.startswith("/api") else known
            given = {name: known[name] for name in ("collection", "id", "of", "a", "b") if name in taken}
            yield rule.rule, path, given
            for name, field in fields.items():
                yield from ((rule.rule, path, given | {name: one}) for one in choices(field.annotation))


def test_no_route_shows_a_secret(system, start_host, connect):
    host = start_host({"/gone": redirect("ftp://nowhere"), "*": serve_seed})
    secret = f"http://ann:{PASSWORD}@{host.name}"
    urls = [f"{secret}/{seed}.jpg?sig={SIGNATURE}" for seed in (1, 2, 3)]
    host.routes[f"/3.jpg?sig={SIGNATURE}"] = jpeg(1) + b"a copy"
    rows = [
        {"url": url, "sku": f"s{n}" if n else url, "kind": url, url: [{"in": SIGNED + WITH_PASSWORD}]}
        for n, url in enumerate([*urls, f"{secret}/gone", *WITH_PASSWORD[1:]])
    ]
    host.routes["/list.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
    collection = f"{secret}/all"
    options = ["--column=url", "--id-column=sku", f"--collection={collection}", "--keep-images=64", "--wait"]
    system.cli("add", f"http://ann:{PASSWORD * 16}@{host.name}/list.jsonl", *options)
    [crawl] = system.api.get("/crawls")["crawls"]
    assert crawl["indexed"] == 3
    assert PASSWORD not in str(system.sql("SELECT name FROM crawls UNION SELECT name FROM lists"))
    written = [
        system.api.post("/classes/examples/from-column", {"collection": collection, "column": "kind"}),
        job := system.api.post("/duplicates", {"collection": collection, "level": "fast"}),
    ]
    duplicates.finished(system, job)
    [group] = system.api.get(f"/duplicates/{job['id']}/groups")["groups"]
    known = dict.fromkeys(("id", "of", "a", "b", "group_id"), group["id"])
    known |= {"crawl_id": crawl["id"], "job_id": job["id"], "item": "s1", "level": "areas"}
    known["dataset_id"] = system.api.post("/datasets", {"caption": "kind"})["id"]
    known |= dict.fromkeys(("collection", "name"), hide_passwords(collection))

    owner, searcher = connect(
        system.database_url, broker_url=system.broker_url, storage=str(system.data.images)
    )
    statuses, signed = {}, set()
    for rule, path, fields in addresses(owner.application, known):
        answer = searcher.get(path, query_string=fields)
        statuses[rule] = min(statuses.get(rule, 600), answer.status_code)
        assert answer.status_code < 500, (path, fields)
        assert not re.search(f"{PASSWORD}|{SIGNATURE}", text_of(answer)), (path, fields)
        shown = text_of(owner.get(path, query_string=fields))
        assert PASSWORD not in shown, (path, fields)
        signed |= {rule} if SIGNATURE in shown else set()
    # Wherever the owner is shown a signature, the search token got a real answer or no right to ask.
    assert {statuses[rule] for rule in signed} == {200, 403}
    assert {"/images/<int:id>", "/classes", "/api/v1/export", "/api/v1/search"} <= signed
    assert statuses["/api/v1/datasets/<int:id>/zip"] == 403
    assert "/api/v1/datasets/<int:id>/zip" in signed
    found = searcher.post("/api/v1/search", data={"image": (io.BytesIO(jpeg(2)), "q.jpg")}).json["results"]
    assert found[0]["urls"] == [f"http://ann:***@{host.name}/2.jpg?sig=***"]
    assert PASSWORD not in str(written)


@pytest.mark.parametrize("url", SIGNED)
def test_only_the_owner_is_shown_a_signature(url):
    assert hide_passwords(url) == url
    assert SIGNATURE not in (hidden := hide_passwords_and_signatures(url))
    assert hide_passwords_and_signatures(hidden) == hidden


def test_a_right_guess_gets_the_answer_of_a_wrong_one(index, shelf, connect):
    urls = [*SIGNED, *WITH_PASSWORD, f"https://ann:{PASSWORD}"]
    for seed, url in enumerate(urls):
        shelf.add(jpeg(seed), item=url, metadata={"link": url, "color": "red"})
    signed = f"http://127.0.0.1:1/1.jpg?sig={SIGNATURE}&size=large"
    owner, searcher = connect(index.settings.database_url)
    shelf.add(jpeg(99), url=signed)

    def answer(path, fields):
        got = searcher.get(f"/api/v1/{path}", query_string=fields)
        return got.status_code, got.json

    for url, (path, field, form) in itertools.product(
        urls,
        [("images", "metadata", "link={}"), ("search", "item", "{}"), ("removal", "item", "{}")],
    ):
        wrong = url.replace(PASSWORD, "hunter3xyz").replace(SIGNATURE, "5ecre7ac")
        assert answer(path, {field: form.format(url)}) == answer(path, {field: form.format(wrong)})
        assert owner.get(f"/api/v1/{path}", query_string={field: form.format(url)}).status_code == 200
    for word in (PASSWORD, SIGNATURE):
        assert answer("images", {"q": word})[1]["images"] == []
    assert len(answer("images", {"q": "red"})[1]["images"]) == len(urls)
    assert len(answer("images", {"q": "large"})[1]["images"]) == 1


def test_the_search_token_fetches_from_no_private_network(index, connect, host):
    owner, searcher = connect(index.settings.database_url)
    for path in ("search", "queries"):
        error = searcher.post(f"/api/v1/{path}", json={"url": host.urls([1])[0]}).json["error"]
        assert (error["code"], host.asked) == ("private_address", [])
        assert "127.0.0.1" not in error["message"]
    assert owner.post("/api/v1/search", json={"url": host.urls([1])[0]}).status_code == 200
