import pytest

from vitrail.classes import rankings, sweep


@pytest.fixture
def api(index_client):
    """Call the API about the default collection, and return the answer of the expected status."""

    def call(method, path, status=200, **fields):
        fields = {
            name: value for name, value in ({"collection": "default"} | fields).items() if value is not None
        }
        sent = {"query_string" if method == "GET" else "json": fields}
        response = index_client.open(f"/api/v1{path}", method=method, **sent)
        assert response.status_code == status, response.text
        return response.get_json(silent=True)

    return call


@pytest.fixture
def members(api):
    """The ids that browsing gives for a class, page by page, lowest first."""

    def members(name, **fields):
        ids, cursor = [], None
        while True:
            page = api("GET", "/images", in_class=name, limit=7, order="oldest", cursor=cursor, **fields)
            ids += [image["id"] for image in page["images"]]
            if not (cursor := page["next"]):
                return ids

    return members


@pytest.fixture
def large(monkeypatch):
    """Make a few dozen images a large collection of many batches."""
    monkeypatch.setattr(rankings, "SMALL", 10)
    monkeypatch.setattr(sweep, "BATCH", 6)
    monkeypatch.setattr(sweep, "_OVERLAP", 3)
