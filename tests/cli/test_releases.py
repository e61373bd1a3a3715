import json

import pytest
from tests.fixtures.record import FOLDER, answers
from tests.support.stack import run_vitrail


@pytest.mark.parametrize("backup", sorted(FOLDER.glob("release-*.zip")), ids=lambda path: path.stem)
def test_every_released_index_still_opens_whole(start_stack, empty_database_url, backup):
    env = {"VITRAIL_DATABASE_URL": empty_database_url}

    run_vitrail("restore", backup, env=env).check_returncode()

    assert answers(start_stack(env=env, workers=1)) == json.loads(backup.with_suffix(".json").read_text())
