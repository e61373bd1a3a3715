"""What each release stored still opens, and gives the answers that it gave."""

import json
import platform
import tarfile
from contextlib import closing

import pytest
from tests.fixtures.record import FOLDER, answers, row_counts
from tests.support.duplicates import finished
from tests.support.stack import Stack, run_vitrail, wait_for


def recorded(pattern):
    return pytest.mark.parametrize("file", sorted(FOLDER.glob(pattern)), ids=lambda path: path.name)


def class_counts(stack):
    classes = stack.api.get("/classes", {"collection": "shop"})["classes"]
    return [(one["images"], one["examples"]) for one in classes]


def judged_again(stack):
    """Release 0.1.0 took variants for duplicates, so its finished job runs again without being asked."""
    return finished(stack, {"id": 1})["new"] == 9


@recorded("release-*.zip")
def test_every_released_backup_opens_whole(start_stack, empty_database_url, file):
    env = {"VITRAIL_DATABASE_URL": empty_database_url}

    run_vitrail("restore", file, env=env).check_returncode()

    stack = start_stack(env=env, workers=1)
    assert judged_again(stack)
    assert answers(stack) == json.loads(file.with_suffix(".json").read_text())
    assert class_counts(stack) == [(5, 5), (4, 4)]


@pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="a cluster suits one platform"
)
@recorded("release-*-data.tar.xz")
def test_every_released_data_folder_opens_whole_and_finishes_its_work(tmp_path, file):
    expected = json.loads(file.with_name(file.name.replace(".tar.xz", ".json")).read_text())
    with tarfile.open(file) as archive:
        archive.extractall(tmp_path / "data", filter="tar")

    with closing(Stack(tmp_path, workers=1)) as stack:
        stack.start()
        assert judged_again(stack)
        assert {"answers": answers(stack), "rows": row_counts(stack)} == expected
        assert class_counts(stack) == [(5, 5), (4, 4)]
        assert stack.api.get("/duplicates/2")["state"] == "paused"

        stack.api.post("/crawls/2/resume")
        stack.api.post("/duplicates", {"collection": "shop", "level": "fast"})
        assert stack.wait_for_crawl(2)["indexed"] == 3
        wait_for(lambda: stack.api.get("/duplicates/2")["state"] == "done")
        assert stack.api.get("/duplicates/2")["groups"] == 1
