import csv
import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from tests.support.shelf import collage, random_keys, saved


@pytest.fixture
def folder_url(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def upload(seed):
    return {"image": (io.BytesIO(saved(collage(seed))), "query.jpg")}


def test_a_search_by_upload_or_url_gets_an_address(index_client, shelf, tmp_path, folder_url):
    ids = [shelf.add(collage(seed), collection=f"c{seed % 2}") for seed in range(4)]
    answer = index_client.post("/api/v1/search", data=upload(2) | {"limit": 3, "box": "0,0,1,1"}).json
    assert [len(answer["results"]), answer["results"][0]["urls"]] == [
        3,
        [f"http://images.example/{ids[2]}.jpg"],
    ]

    (tmp_path / "a.jpg").write_bytes(saved(collage(2)))
    by_url = index_client.post("/api/v1/search", json={"url": f"{folder_url}/a.jpg", "limit": 3}).json
    assert by_url["results"] == answer["results"]

    again = index_client.get(f"/api/v1/search?query={answer['query']}&collection=c1").json
    assert {result["id"] for result in again["results"]} == {ids[1], ids[3]}
    preview = index_client.get(f"/api/v1/queries/{answer['query']}/preview")
    assert Image.open(io.BytesIO(preview.data)).size == (320, 240)
    compared = index_client.get(f"/api/v1/compare?a={answer['query']}&b={ids[2]}").json
    assert compared["score"] == 1
    assert compared["overlap"]["box"] == pytest.approx([0, 0, 1, 1], abs=0.01)

    missing = index_client.post("/api/v1/search", json={"url": f"{folder_url}/b.jpg"})
    assert missing.status_code == 400
    assert "404" in missing.json["error"]["message"]


def test_results_download_as_csv_without_formulas(index_client, shelf):
    ids = shelf.add_keys(random_keys(0, 2), metadata={"title": "=cmd()", "score": "mine"})
    response = index_client.get(f"/api/v1/search?id={ids[1]}&download=csv")
    first, _ = csv.DictReader(io.StringIO(response.data.decode("utf-8-sig")))
    assert (first["id"], first["score"], first["metadata.title"]) == (str(ids[1]), "1.0", "'=cmd()")
    assert "results.csv" in response.headers["Content-Disposition"]


@pytest.mark.parametrize("path", ["images/1/thumbnail", "items/a%2F1/neighbors"])
def test_answers_can_be_cached_and_revalidated(index_client, shelf, path):
    shelf.add_keys(random_keys(0, 1), item="a/1")
    first = index_client.get(f"/api/v1/{path}")
    assert first.cache_control.max_age > 0
    assert (
        index_client.get(f"/api/v1/{path}", headers={"If-None-Match": first.headers["ETag"]}).status_code
        == 304
    )
    shelf.remove([1])
    assert (
        index_client.get(f"/api/v1/{path}", headers={"If-None-Match": first.headers["ETag"]}).status_code
        == 404
    )


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("search", 400, "exactly one of"),
        ("search?id=1&item=a", 400, "exactly one of"),
        ("search?url=http://127.0.0.1/", 400, "no field 'url'"),
        ("search?id=1&box=0,0,1", 400, "left,top,right,bottom"),
        ("search?id=1&box=1,0,0,1", 400, "left,top,right,bottom"),
        ("search?id=1&color=nan", 400, "color"),
        ("search?id=1&metadata=brand", 400, "name=value"),
        ("search?id=1&host=a%20b", 400, "host"),
        ("search?id=1&cursor=1e300_0_0_0", 200, ""),
        ("images?cursor=1e300", 200, ""),
        ("images?collection=nowhere", 404, "no collection 'nowhere'"),
        ("export?collection=nowhere", 404, "no collection 'nowhere'"),
        ("images/7", 404, "no image 7"),
        ("images/7/sources", 404, "no image 7"),
        ("compare?a=1&b=7", 404, "no image 7"),
        ("items/x", 404, "item 'x'"),
    ],
)
def test_odd_requests_get_plain_answers(index_client, shelf, path, status, words):
    shelf.add_keys(random_keys(0, 1))
    response = index_client.get(f"/api/v1/{path}")
    assert response.status_code == status
    assert words in response.text
