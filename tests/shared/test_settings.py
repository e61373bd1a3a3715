import json
import logging
import re
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrail import fetch_rules, logs
from vitrail.context import Context
from vitrail.errors import InputError
from vitrail.redaction import hide_passwords
from vitrail.settings import Settings, load_settings
from vitrail.status import fleet
from vitrail_cli.variables import settings_page, variables

ROOT = Path(__file__).parents[2]


def test_the_settings_page_is_current():
    page = (ROOT / "docs/reference/settings.md").read_text()
    assert page == settings_page(), "run: python -m vitrail_cli.variables > docs/reference/settings.md"


def test_every_variable_that_the_code_quotes_is_listed():
    sources = [
        path for folder in ("shared", "web", "worker", "cli") for path in (ROOT / folder).rglob("*.py")
    ]
    quoted = {name for path in sources for name in re.findall(r'"(VITRAIL_[A-Z_]+)"', path.read_text())}
    assert quoted <= {variable.name for variable in variables()}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgresql://ann:hunter%zz@db.test/vitrail"),
        ("DATABASE_URL", "postgresql://ann:a@hunter@db.test/vitrail"),
        ("DATABASE_URL", "postgresql://ann:hunter/2@db.test/vitrail"),
        ("DATABASE_URL", "postgresql://ann:hunter?2@db.test:x=/vitrail?hunter"),
        ("DATABASE_URL", "ann:hunter@db.test"),
        ("BROKER_URL", "redis://:hunter/2@redis.test/0"),
        ("BROKER_URL", "redis://:hunter#2@redis.test/0"),
        ("OWN_HOSTS", '{"a.test": {"headers": "hunter"}}'),
        ("SEARCH_TOKEN", "hunter"),
        ("TOKEN", "hunter\u00e9"),
        ("TOKEN", " "),
        ("TOKEN", "hunter2"),
        ("TOKEN", "hunter" * 8),
        ("BROKER_URL", "amqp://:hunter@redis.test/0"),
        ("BROKER_URL", "redis://:hunter@redis.test/first"),
        ("BROKER_URL", "rediss://:hunter@redis.test/0?ssl_cert_reqs=yes"),
    ],
)
def test_a_bad_secret_is_named_but_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(f"VITRAIL_{name}", value)
    with pytest.raises(InputError, match=f"VITRAIL_{name} is not valid") as refusal:
        load_settings()
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize("url", ["sentinel://a.test:26379/0", "sentinel://a.test:1;sentinel://b.test:1"])
def test_sentinel_is_refused_by_name(monkeypatch, url):
    monkeypatch.setenv("VITRAIL_BROKER_URL", url)
    with pytest.raises(InputError, match="Sentinel is not supported"):
        load_settings()


@given(st.text("ab1 /?#:%", max_size=8), st.text("ab1:%@", max_size=8))
def test_a_password_is_hidden_however_it_is_written(start, end):
    hidden = hide_passwords(f"at https://ann:x{start}secret{end}secret@a.test/b@2x.png")
    assert hidden == "at https://ann:***@a.test/b@2x.png"


@pytest.mark.parametrize(
    "text", ["http://a.test:81/b@2x.png", "http://[::1]/b@2x", "http://a.test:81 or b@c.test"]
)
def test_a_port_is_no_password(text):
    assert hide_passwords(text) == text


@pytest.mark.parametrize("log_format", ["plain", "json"])
def test_a_record_has_its_ids_and_no_secret_even_in_a_traceback(log_format):
    settings = Settings(
        log_format=log_format,
        token="hunter-main-token",
        database_url="postgresql://ann:hunter%2Fdb@db.test/vitrail",
        own_hosts={"a.test": {"headers": {"Authorization": "Bearer hunter-header"}}},
    )
    try:
        raise OSError("hunter/db, hunter-header and redis://:hunter@redis.test/0")
    except OSError:
        record = logging.makeLogRecord(
            {"msg": "hunter-main-token\nforged", "exc_info": sys.exc_info(), "crawl": 7}
        )
    logs.enter_task("abc")
    text = logs.Formatter(settings).format(record)
    logs.leave_task()
    assert "hunter" not in text
    assert "\nforged" not in text
    if log_format == "json":
        assert json.loads(text).items() >= {"crawl": 7, "task": "abc"}.items()
    else:
        assert "task=abc crawl=7" in text


def test_a_workers_own_setting_goes_before_the_published_one(settings):
    web = Context(settings.model_copy(update={"host_connections": 2}))
    with closing(web.database):
        fetch_rules.publish(web)
        worker = web.with_settings(Settings(broker_url=settings.broker_url, allow_private="none"))
        followed = fetch_rules.following(worker)
        assert (followed.settings.allow_private, followed.settings.host_connections) == ([], 2)
        assert fleet(web).problems == []
        assert "VITRAIL_ALLOW_PRIVATE" in fleet(followed).problems[0]
