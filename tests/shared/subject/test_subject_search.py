import io
import json
import subprocess
import sys

import numpy as np
import pytest
from tests.support.jobs import finish_jobs, take_steps
from tests.support.shelf import collage, saved

from vitrail.search import index_builder
from vitrail.store.db.backups import write_backup
from vitrail.store.index import keys, subject_keys
from vitrail.subject import actions
from vitrail.subject.job import schedule_subject_keys
from vitrail.subject.model import load_model


def picture(seed):
    return collage(seed, (64, 48))


def found(client, **fields):
    answer = client.post("/api/v1/search", data=fields)
    assert answer.status_code == 200, answer.json
    return answer.json


def ids_of(answer):
    return [result["id"] for result in answer["results"]]


def progress(client):
    return client.get("/api/v1/status").json["subject"]


def stored_keys(index, ids):
    with index.database.transaction() as cursor:
        return keys.read(cursor, subject_keys.active(cursor), ids)


@pytest.fixture
def ids(shelf):
    """Twelve images, in two collections and six items."""
    return [shelf.add(picture(n), collection="ab"[n // 8], item=f"item-{n // 2}") for n in range(12)]


@pytest.fixture
def client(index, ids, use_model, tiny_models):
    client = use_model(tiny_models[0])
    finish_jobs(index)
    return client


def test_with_the_model_off_asking_says_how_to_turn_it_on(index_client, ids):
    for fields in ({"text": "red"}, {"id": ids[0], "mode": "subject"}):
        answer = index_client.post("/api/v1/search", data=fields)
        assert (answer.status_code, answer.json["error"]["code"]) == (409, "subject_off")
        assert "VITRAIL_SUBJECT_MODEL" in answer.json["error"]["message"]
    assert (progress(index_client)["model"], progress(index_client)["pending"]) == (None, 0)


def test_with_the_model_off_none_of_its_libraries_is_imported():
    code = "import sys, vitrail_web.app, vitrail_worker.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"onnx", "onnxruntime", "tokenizers", "huggingface_hub", "safetensors"} & set(loaded.split())


def test_an_existing_index_gains_its_keys_and_answers_say_how_far(index, ids, use_model, tiny_models):
    client = use_model(tiny_models[0])
    before = found(client, id=ids[0], mode="subject")
    assert (before["results"], before["subject"]["pending"], before["subject"]["share"]) == ([], 12, 0)
    with index.database.transaction() as cursor:
        assert "no worker has the web server's model" in actions.problems(cursor)[0]
    finish_jobs(index)
    after = found(client, text="red")
    assert sorted(ids_of(after)) == ids
    assert [after["subject"][name] for name in ("images", "pending", "share")] == [12, 0, 1]


def test_words_rank_by_the_exact_keys_in_a_built_index_too(index, shelf, ids, client, monkeypatch):
    words, stored = load_model(index.settings).texts.key("red"), stored_keys(index, ids)
    expected = sorted(ids, key=lambda id_: -stored[id_] @ keys.as_stored(words))
    assert ids_of(found(client, text=" RED ")) == expected
    monkeypatch.setattr(index_builder, "LONGEST_TAIL", 1)
    finish_jobs(index)
    assert shelf.sql("SELECT bool_and(built) FROM segments WHERE key_table = 'subject_keys'")[0][0]
    assert ids_of(found(client, text="red")) == expected
    shelf.remove(expected[:1])
    assert ids_of(found(client, text="red")) == expected[1:]


def test_a_file_scores_as_its_stored_image_does(ids, client):
    uploaded = found(client, image=(io.BytesIO(saved(picture(3))), "a.jpg"), mode="subject")
    assert (uploaded["results"][0]["id"], uploaded["results"][0]["score"]) == (ids[3], 1)
    assert uploaded["results"] == found(client, id=ids[3], mode="subject")["results"]
    part = found(client, query=uploaded["query"], mode="subject", box="0,0,0.5,0.5")
    assert part["results"][0]["score"] < 1


def test_the_slider_goes_from_subject_to_structure(ids, client):
    def scores(**fields):
        return {one["id"]: one["score"] for one in found(client, id=ids[0], **fields)["results"]}

    subject, structure = scores(mode="subject", structure=0), scores(mode="subject", structure=1)
    assert structure == scores() != subject
    halves = {id_: pytest.approx((subject[id_] + structure[id_]) / 2, abs=0.002) for id_ in ids}
    assert scores(mode="subject", structure=0.5) == halves


@pytest.mark.parametrize("query", [{"text": "red"}, {"id": 1, "mode": "subject"}, {"id": 1, "text": "blue"}])
def test_paging_filters_and_items_work_with_every_query(ids, client, query):
    whole, paged, cursor = ids_of(found(client, **query)), [], {}
    while cursor is not None:
        page = found(client, **query, **cursor, limit=5)
        paged, cursor = paged + ids_of(page), page["next"] and {"cursor": page["next"]}
    assert paged == whole
    assert ids_of(found(client, **query, collection="b")) == [id_ for id_ in whole if id_ in ids[8:]]
    items = [one["item"] for one in found(client, **query, per_item=True)["results"]]
    assert sorted(items) == [f"item-{number}" for number in range(6)]


def test_an_item_has_neighbors_by_subject(client):
    answer = client.get("/api/v1/items/item-0/neighbors?mode=subject").json
    assert sorted(one["item"] for one in answer["results"]) == ["item-1", "item-2", "item-3"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": "red", "mode": "copies", "id": 1}, "does not go with the mode copies"),
        ({"text": "red", "box": "0,0,1,1"}, "box needs an image"),
        ({"text": "  "}, "text"),
        ({"text": "x" * 501}, "500"),
        ({"mode": "subject"}, "or text"),
    ],
)
def test_a_bad_query_names_its_cause(index_client, fields, cause):
    answer = index_client.post("/api/v1/search", data=fields)
    assert answer.status_code == 400
    assert cause in answer.json["error"]["message"]


def test_keys_can_be_limited_to_some_collections(index, ids, use_model, tiny_models):
    client = use_model(tiny_models[0], subject_collections=["b"])
    assert progress(client)["pending"] == 4
    finish_jobs(index)
    answer = found(client, id=ids[0], mode="subject")
    assert sorted(ids_of(answer)) == ids[8:]
    assert (answer["subject"]["pending"], answer["subject"]["share"]) == (0, pytest.approx(1 / 3))


def test_another_model_gets_keys_of_its_own_and_the_first_finds_its_keys_again(
    index, ids, client, use_model, tiny_models
):
    first, first_keys = found(client, text="red"), stored_keys(index, ids)
    second = use_model(tiny_models[1])
    assert (found(second, text="red")["results"], progress(second)["pending"]) == ([], 12)
    finish_jobs(index)
    assert not np.allclose(stored_keys(index, ids)[ids[0]], first_keys[ids[0]], atol=0.05)
    assert found(client, text="red") == first  # A web server that has not been restarted yet.
    assert progress(use_model(None))["model"] is None
    again = use_model(tiny_models[0])
    assert (found(again, text="red"), progress(again)["pending"]) == (first, 0)
    assert [actions.delete_keys(index, model) for model in actions.unused_models(index)] == [12]
    assert found(again, text="red") == first


def test_a_worker_with_another_model_stores_no_key(index, ids, use_model, tiny_models):
    client = use_model(tiny_models[0])
    index.settings = index.settings.model_copy(update={"subject_model": tiny_models[1]})
    schedule_subject_keys(index)
    take_steps(index, 3)
    finish_jobs(index)
    assert progress(client)["pending"] == 12


def test_exports_and_backups_carry_the_keys(index, ids, client, tiny_models):
    lines = [json.loads(line) for line in client.get("/api/v1/export").text.splitlines()]
    stored = stored_keys(index, ids)
    assert {line["subject_model"] for line in lines} == {tiny_models[0]}
    assert all(np.allclose(line["subject_key"], stored[line["id"]], atol=1e-3) for line in lines)
    rows = write_backup(index.database, io.BytesIO(), lambda *_: None).rows
    assert (rows["subject_models"], rows["subject_keys"]) == (1, 12)
