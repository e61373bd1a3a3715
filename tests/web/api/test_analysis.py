import io
import json

import pytest
from PIL import Image
from tests.support.shelf import collage, saved

import vitrail
from vitrail.explore.actions import explore
from vitrail.explore.models import AnalysisRequest
from vitrail.search.queries import keep_content
from vitrail.vision.analysis.reports import REPORTS

URL = "/api/v1/analysis"


def upload(client, content, **fields):
    return client.post(URL, data={"image": (io.BytesIO(content), "a.jpg"), **fields})


def test_an_upload_gives_what_python_gives(index_client):
    content, settings = saved(collage(1)), {"grid_step": 2, "crop": [0, 0, 0.5, 1], "pixel_size": 3}
    fields = {"level": "regions", "area": 1, "where": '{"pixels": [8, null]}', "sort": "fill"}
    answer = upload(index_client, content, settings=json.dumps(settings), **fields).json
    expected = vitrail.analyze(content, level="regions", where={"pixels": (8, None)}, **settings)
    assert answer.items() >= expected.summary().items()
    assert answer["parts"] == list(expected.parts("regions", area=1).where(pixels=(8, None)).sorted("fill"))
    assert answer["parts"]
    assert not answer["from_thumbnail"]


def test_a_stored_image_is_measured_in_the_pixels_of_its_original(index_client, shelf):
    image = shelf.add(collage(1, (1000, 800)))
    answer = index_client.post(URL, json={"of": image, "settings": {"pixel_size": 0.5}}).json
    assert answer["from_thumbnail"]
    assert (answer["real"]["real_width"], answer["real"]["real_height"]) == pytest.approx((500, 400))
    shelf.remove([image])
    assert index_client.get(f"{URL}?of={image}").status_code == 404


def test_an_expired_upload_is_not_analyzed_from_memory(index_client, database):
    query = index_client.post("/api/v1/queries", data={"image": (io.BytesIO(saved(collage(1))), "a.jpg")})
    address = f"{URL}?of={query.json['query']}"
    assert index_client.get(address).status_code == 200
    with database.transaction() as cursor:
        cursor.execute("UPDATE queries SET expires_at = now()")
    assert index_client.get(address).json["error"]["code"] == "unknown_query"


def test_every_file_downloads_whole(index_client):
    content = saved(collage(1))
    expected = vitrail.analyze(content)
    for kind, report in REPORTS.items():
        response = upload(index_client, content, download=kind, limit=1)
        assert response.mimetype == report.media_type
        assert response.data == b"".join(report.chunks(expected, expected.parts()))


def test_mistakes_and_limits_are_named(index_client):
    small, large = saved(collage(1)), saved(Image.new("L", (3000, 2100)))
    full = '{"working_pixels": null}'
    refusals = {
        "either an image": index_client.get(URL),
        "not an image": upload(index_client, b"words"),
        "area_tolerance": upload(index_client, small, settings='{"area_tolerance": -1}'),
        "no area 9999": upload(index_client, small, area=9999),
        "no 'size'": upload(index_client, small, sort="size"),
        "at most 6 megapixels": upload(index_client, large, settings=full),
    }
    for cause, response in refusals.items():
        assert 400 <= response.status_code < 500
        assert cause in response.json["error"]["message"]
    assert upload(index_client, small, settings=full).json["working_width"] == 320


def test_a_kept_query_is_decoded_once_whatever_the_token(index):
    request = AnalysisRequest(of=keep_content(index, saved(collage(1, (100, 80)))).query)
    narrowed = index.with_settings(index.settings)

    assert explore(index, request).analysis.tree.rgb is explore(narrowed, request).analysis.tree.rgb
