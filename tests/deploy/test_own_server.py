"""What `vitrail doctor` says of a PostgreSQL that the operator runs."""

import json

from tests.support.servers import execute
from tests.support.stack import run_vitrail


def problems(**settings):
    env = {f"VITRAIL_{name.upper()}": value for name, value in settings.items()}
    findings = json.loads(run_vitrail("doctor", "--json", env=env).stdout)
    return {finding["subject"]: finding["text"] for finding in findings if not finding["ok"]}


def test_the_advice_on_a_server_of_ones_own_mends_what_it_names(database_url, broker_url, tmp_path):
    execute(
        database_url,
        """CREATE ROLE "Own user" LOGIN IN ROLE pg_read_all_data;
           ALTER ROLE "Own user" SET log_min_error_statement = error;
           ALTER ROLE "Own user" SET log_error_verbosity = 'default'""",
    )
    url = database_url.replace("//vitrail@", "//Own%20user@")
    settings = {"database_url": url, "broker_url": broker_url, "database_disk": str(tmp_path)}

    found = problems(**settings)
    for subject in ("Log", "Checkpoints"):
        execute(database_url, found[subject].partition("run: ")[2])

    assert problems(**settings).keys() == found.keys() - {"Log", "Checkpoints"}
