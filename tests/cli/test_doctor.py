import json

from tests.support.stack import run_vitrail


def problems(**settings):
    env = {f"VITRAIL_{name.upper()}": value for name, value in settings.items()}
    result = run_vitrail("doctor", "--json", env=env)
    assert result.returncode == 1
    return {finding["subject"]: finding["text"] for finding in json.loads(result.stdout) if not finding["ok"]}


def test_each_server_that_is_away_is_named(tmp_path):
    found = problems(
        database_url=f"postgresql://ann:hunter2@/vitrail?host={tmp_path}",
        broker_url=f"redis+socket://:hunter2@{tmp_path}/redis.sock",
    )
    assert "VITRAIL_DATABASE_URL" in found["PostgreSQL"]
    assert "VITRAIL_BROKER_URL" in found["Redis"]
    assert "hunter2" not in str(found)


def test_a_database_without_tables_needs_a_migration(empty_database_url, broker_url):
    assert "vitrail migrate" in problems(database_url=empty_database_url, broker_url=broker_url)["Schema"]
