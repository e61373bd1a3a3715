import pytest
from tests.support.classes import keys_of
from tests.support.jobs import finish_jobs, skip_delays, take_steps

from vitrail.classes import sweep
from vitrail.store.classes import sweeps
from vitrail.store.jobs import jobs
from vitrail.vision.key import KEY_VERSION


@pytest.fixture
def pets(shelf):
    return [shelf.add_keys(keys_of(kind, 0, 15)) for kind in (0, 1)]


@pytest.fixture
def teach(api, pets):
    def teach():
        api("POST", "/classes/examples", name="cats", id=pets[0][:3])
        return api("POST", "/classes/examples", name="dogs", id=pets[1][:3])

    return teach


def counts(listed):
    return {one["name"]: (one["images"], one["examples"]) for one in listed["classes"]}


def is_due(index):
    with index.database.transaction() as cursor:
        return bool(sweeps.due(cursor) or jobs.listed(cursor))


def test_examples_classify_the_rest_with_a_confidence(api, members, pets, teach):
    listed = teach()
    assert counts(listed) == {"cats": (15, 3), "dogs": (15, 3)}
    assert (listed["accuracy"], listed["tested"], listed["updating"]) == (1, 6, False)
    assert [members("cats"), members("dogs")] == pets

    first = api("GET", "/classes/images", in_class="cats", order="least_sure", limit=8)
    rest = api("GET", "/classes/images", in_class="cats", order="least_sure", cursor=first["next"])
    labels = [image["classes"][0] for image in first["images"] + rest["images"]]
    confidences = [label["confidence"] for label in labels]
    assert confidences == sorted(confidences)
    assert [label["example"] for label in labels] == [one == 1 for one in confidences] == [0] * 12 + [1] * 3


def test_an_example_overrules_the_classifier_until_it_is_forgotten(api, members, pets, teach):
    teach()
    api("POST", "/classes/examples", name="dogs", id=pets[0][9])
    assert pets[0][9] in members("dogs")
    assert counts(api("DELETE", "/classes/examples", id=pets[0][9])) == {"cats": (15, 3), "dogs": (15, 3)}


def test_a_column_names_the_examples(api, shelf, pets):
    shelf.hold(pets[0][:4], metadata={"kind": " cats "})
    shelf.hold(pets[1][:2], metadata={"kind": 7})
    shelf.hold([pets[0][3]], metadata={"kind": 7})
    shelf.hold(pets[1][2:], metadata={"kind": "unsorted"})
    listed = api("POST", "/classes/examples/from-column", column="kind", ignore="unsorted")
    assert counts(listed) == {"cats": (15, 3), "7": (15, 2)}
    assert (
        "columns are: kind"
        in api("POST", "/classes/examples/from-column", 400, column="k")["error"]["message"]
    )


def test_a_column_changes_its_own_examples_and_a_persons_only_when_told_to(api, shelf, pets):
    cats, dogs = pets
    api("POST", "/classes/examples", name="Hunde", id=[cats[0], dogs[0]])
    shelf.hold(cats[:4], metadata={"kind": "Kätzchen", "better": "hunde"})
    shelf.hold(cats[4:5], metadata={"kind": "KÄTZCHEN"})
    shelf.hold(dogs[:2], metadata={"kind": "hunde", "better": "kätzchen"})

    def examples(**fields):
        listed = api("POST", "/classes/examples/from-column", **fields)
        return {name: taught for name, (_, taught) in counts(listed).items()}

    preview = api("GET", "/classes/examples/from-column", column="kind")
    assert (preview["examples"], preview["new_classes"], preview["disputed"]) == (5, 1, 1)
    assert examples(column="kind") == {"Hunde": 3, "Kätzchen": 4}
    assert examples(column="better") == {"Hunde": 5, "Kätzchen": 2}
    api("DELETE", "/classes/examples", id=cats[4])
    assert examples(column="kind") == {"Hunde": 3, "Kätzchen": 3}
    assert examples(column="kind", overwrite=True) == {"Hunde": 2, "Kätzchen": 5}


def test_workers_go_on_where_a_killed_one_stopped(
    api, index, shelf, members, pets, large, teach, monkeypatch
):
    assert teach()["updating"]
    reconcile, starts = sweep._reconcile, []

    def dies_once(cursor, collection_id, after, *, anew):
        starts.append(after)
        done = reconcile(cursor, collection_id, after, anew=anew)
        if len(starts) == 3:
            raise KeyboardInterrupt
        return done

    monkeypatch.setattr(sweep, "_reconcile", dies_once)
    with pytest.raises(KeyboardInterrupt):
        finish_jobs(index)
    finish_jobs(index)
    assert len(starts) == 3
    shelf.sql("UPDATE job_leases SET expires_at = now()")
    finish_jobs(index)
    assert starts[3] == starts[2] > 0
    assert [members("cats"), members("dogs")] == pets
    assert not is_due(index)


def test_an_image_that_arrives_behind_the_sweep_is_not_missed(api, index, shelf, members, large):
    (late,) = shelf.add_keys(keys_of(0, 5, 1), collection="other")
    cats, dogs = (shelf.add_keys(keys_of(kind, 0, 15), metadata={"kind": kind}) for kind in (0, 1))
    api("POST", "/classes/examples/from-column", column="kind")
    take_steps(index, 3)
    shelf.hold([late])
    new = shelf.add_keys(keys_of(1, 6, 20))
    finish_jobs(index)
    assert [members("0"), members("1")] == [[late, *cats], dogs + new]


def test_new_images_do_not_wait_for_the_sweep_during_a_crawl(index, shelf, members, pets, large, teach):
    teach()
    finish_jobs(index)
    shelf.sql("UPDATE crawls SET state = 'running'")
    new = shelf.add_keys(keys_of(1, 6, 14))
    finish_jobs(index)
    skip_delays(index)
    finish_jobs(index)
    assert members("dogs") == pets[1] + new


def test_a_classifier_of_another_key_version_is_fitted_again(index, shelf, teach):
    teach()
    shelf.sql("UPDATE classifiers SET key_version = key_version - 1, model = 'of no use'")
    finish_jobs(index)
    assert shelf.sql("SELECT key_version FROM classifiers") == [(KEY_VERSION,)]


def test_images_that_leave_take_their_examples_with_them(api, index, shelf, members, pets, teach):
    teach()
    shelf.hold(pets[0], collection="other")
    shelf.remove([pets[1][0]])
    assert counts(api("GET", "/classes"))["dogs"] == (14, 2)
    shelf.sql(
        "DELETE FROM list_rows WHERE image_id = ANY(%s) AND crawl_id = %s", pets[0], shelf.crawl("default")[0]
    )
    shelf.sql("UPDATE collections SET revision = revision + 1")
    finish_jobs(index)
    assert counts(api("GET", "/classes")) == {"cats": (0, 0), "dogs": (2, 2)}


def test_deleting_the_last_class_leaves_nothing_to_keep_up(api, index, shelf, teach):
    cats, dogs = teach()["classes"]
    assert api("PATCH", f"/classes/{cats['id']}", 409, collection=None, name="dogs")
    assert api("POST", "/classes/rules", 409, name="dogs", ranges={"IA": {"min": 1}})
    api("DELETE", f"/classes/{cats['id']}", 204, collection=None)
    assert counts(api("GET", "/classes")) == {"dogs": (3, 3)}
    api("DELETE", f"/classes/{dogs['id']}", 204, collection=None)
    shelf.add_keys(keys_of(0, 1, 1))
    assert not is_due(index)
    assert shelf.sql("SELECT 1 FROM classified_images") == []


def test_an_image_of_another_collection_is_no_example(api, shelf, pets):
    (stranger,) = shelf.add_keys(keys_of(0, 1, 1), collection="other")
    assert (
        str(stranger) in api("POST", "/classes/examples", 404, name="cats", id=stranger)["error"]["message"]
    )
    assert api("GET", "/classes")["classes"] == []
