"""Access and monitoring, end to end on one stack."""

import base64
import io
import json
import re
import ssl
import threading
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import urllib3
from playwright.sync_api import expect
from tests.support import duplicates
from tests.support.hosts import jpeg, redirect, serve_seed, status
from tests.support.stack import wait_for

from vitrail.errors import UnavailableError

ROOT = Path(__file__).parents[2]
PASSWORD = "hunter2xyz"
OTHER_PAGES = ["duplicates", "explore", "classes", "classes/table", "classes/rules"]


def documented_location(site):
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/guide/access.md").read_text(), re.DOTALL)[1]
    return block.replace("http://127.0.0.1:8000", site.url)


def log_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Log in").click()


def finished(site, crawl):
    def poll():
        with suppress(UnavailableError):
            return site.wait_for_crawl(crawl["id"])

    return wait_for(poll)


def held(gate):
    """A route that answers once the gate is open."""
    return lambda handler: gate.wait(30) and serve_seed(handler)


def test_both_tokens_work_behind_tls_under_a_name_and_a_prefix(site, nginx, open_page, host):
    address = f"https://pictures.test:{nginx(documented_location(site))}"
    page = open_page(address, ignore_https_errors=True)
    crawl = site.crawl([*host.urls(range(4)), f"{host.url}/missing"])
    page.goto("/images/collections")
    log_in(page, site.token)
    page.get_by_label("Name of a new collection").fill("new")
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("link", name="new", exact=True)).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["secure"], cookie["path"], cookie["domain"]) == (True, "/images", "pictures.test")

    page.get_by_role("button", name="Log out").click()
    log_in(page, site.search_token)
    page.wait_for_url("/images/")
    page.locator("#query-file").set_input_files(
        {"name": "q.jpg", "mimeType": "image/jpeg", "buffer": jpeg(1)}
    )
    page.wait_for_url("/images/search?query=*")
    expect(page.get_by_role("heading", name="Confirmed copies")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(3)
    image = site.api.get("/images")["images"][0]["id"]
    for path in [
        "",
        "collections",
        "crawls",
        f"crawls/{crawl['id']}",
        f"images/{image}",
        "workers",
        *OTHER_PAGES,
    ]:
        assert page.goto(f"/images/{path}").ok
        assert page.locator("[data-method], a[href*='/add'], a[href*='/teach']").count() == 0, path
        assert not re.search("Delete|Rename", page.locator("main").inner_text()), path


def test_a_proxy_cannot_publish_a_server_without_a_token(system, nginx, certificate):
    port = nginx(f"{documented_location(system)} location /bare/ {{ proxy_pass {system.url}/; }}")
    with urllib3.PoolManager(ssl_context=ssl.create_default_context(cafile=certificate)) as pool:
        for prefix in ("images", "bare"):
            answer = pool.request("GET", f"https://127.0.0.1:{port}/{prefix}/api/v1/status")
            assert (answer.status, answer.json()["error"]["code"]) == (403, "token_needed")


def test_a_distant_worker_follows_the_web_server_and_trusts_a_private_authority(site, nginx, start_host):
    slow = start_host(delay=0.1)
    crawl = site.crawl([f"https://127.0.0.1:{nginx()}/files/1.jpg", *slow.urls(range(24))])
    assert crawl["indexed"] == 25
    assert slow.most_open <= 3
    assert "this worker may fetch from 127.0.0.0/8" in site.output


def test_headers_stay_with_those_given_them_and_the_gap_is_shown(site):
    def key_sent(token):
        assert (
            site.request("/api/v1/queries", token, "POST", json={"url": site.own_host.urls([1])[0]}).status
            == 201
        )
        return site.own_host.asked[-1].headers.get("X-Key")

    assert key_sent(site.token) == site.header
    assert site.header not in str(site.sql("SELECT rules FROM fetch_rules UNION SELECT rules FROM workers"))
    assert "differs from the web server in <code>VITRAIL_OWN_HOSTS</code>" in site.text("/workers")
    assert site.metrics()["differing_workers"] == 1
    doctor = site.cli("doctor", "--json", env={"VITRAIL_ALOW_PRIVATE": "10.0.0.0/8"})
    findings = json.loads(doctor.stdout)
    assert doctor.returncode == 1
    assert {"PostgreSQL", "pgvector", "Redis", "Schema", "Access"} <= {
        f["subject"] for f in findings if f["ok"]
    }
    problems = " ".join(finding["text"] for finding in findings if not finding["ok"])
    assert "Rename it to VITRAIL_ALLOW_PRIVATE" in problems
    assert "differs from the web server in `VITRAIL_OWN_HOSTS`" in problems


def test_work_shows_while_it_runs_and_counters_outlast_a_delete(site, start_host):
    gate = threading.Event()
    host = start_host({"/0.jpg": held(gate)})
    before = site.metrics()
    crawl = site.api.post("/crawls", {"urls": [*host.urls(range(5)), f"{host.url}/missing"]})
    wait_for(lambda: "/0.jpg" in host.paths)
    [worker] = site.api.get("/workers")["workers"]
    assert (worker["busy"], worker["crawls"], worker["hosts"]) == (1, [crawl["id"]], [host.name])
    assert site.metrics()["pending_urls"] > 0
    gate.set()
    site.wait_for_crawl(crawl["id"])
    assert site.api.get("/workers")["workers"][0]["rate"] > 0
    assert worker["name"] in site.cli("workers").stdout

    site.api.delete(f"/crawls/{crawl['id']}")
    for after in (site.metrics() for _ in range(4)):
        grown = {name: after[name] - before[name] for name in after if name.startswith("urls_total")}
        assert list(grown.values()) == [5, 1, 0]
        assert (after["images"], after["pending_urls"]) == (0, 0)

    def record():
        records = [json.loads(line) for line in site.output.splitlines() if line.startswith("{")]
        return next((record for record in records if record.get("crawl") == crawl["id"]), None)

    assert wait_for(record)["task"]
    assert "superuser" not in site.output


def test_alert_rules_name_only_metrics_that_exist(site):
    named = set(re.findall(r"\bvitrail_(\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    # A watch's figures have no sample until there is a watch.
    assert named - {"watch_findings_total"} <= {name.partition("{")[0] for name in site.metrics()}


def test_no_secret_shows_anywhere(site, start_host):
    host = start_host({"/gone": status(404), "/broken": b"no image"})
    secret = f"http://ann:{PASSWORD}@{host.name}"
    host.routes["/2.jpg"] = jpeg(1) + b"a copy"
    host.routes["/moved"] = redirect(f"{secret}/gone")
    urls = [f"{secret}/{path}" for path in ("1.jpg", "gone", "broken", "moved")]
    urls += [f"http://ann:a {PASSWORD}@{host.name}/2.jpg", f"http://ann:a/{PASSWORD}@{host.name}/3.jpg"]
    urls += [f"ftp://ann:{PASSWORD}@{host.name}/4.jpg"]
    rows = [{"url": url, "sku": f"{secret}/item", "more": {"in": [f"see {url}"], url: 1}} for url in urls]
    host.routes["/list.jsonl"] = "\n".join(map(json.dumps, rows)).encode()
    fields = {"list_url": f"{secret}/list.jsonl", "column": "url", "id_column": "sku"}
    crawl = site.wait_for_crawl(site.api.post("/crawls", fields)["id"])
    assert (crawl["indexed"], crawl["failed"], crawl["unusable"]) == (2, 3, 2)
    assert f"Basic {base64.b64encode(f'ann:{PASSWORD}'.encode()).decode()}" in str(host.asked)

    ours, image = f"/crawls/{crawl['id']}", site.api.get("/images")["images"][0]["id"]
    both = ["/crawls", ours, f"/images/{image}", f"/search?id={image}", "/workers", "/collections"]
    answers = [f"{ours}/{part}" for part in ("problems", "rows", "outcomes.csv")]
    answers += ["/export?type=csv", "/export?type=jsonl", f"/search?id={image}&download=csv", "/images"]
    job = f"/duplicates/{duplicates.finished(site, site.api.post('/duplicates', {'level': 'fast'}))['id']}"
    both += [job, "/classes/table?collection=default"]
    answers += [f"{job}/{part}" for part in ("groups", "groups.csv", "rows.csv")]
    shown = {"log": site.output, "doctor": site.cli("doctor").stdout}
    for path in ["/", "/metrics", *both, *(f"/api/v1{path}" for path in both + answers)]:
        answer = site.request(path)
        assert answer.status == 200, path
        shown[path] = answer.data.decode()
    shown["parquet"] = str(
        pq.read_table(io.BytesIO(site.request("/api/v1/export?type=parquet").data)).to_pylist()
    )
    shown["refusal"] = site.request("/api/v1/search", method="POST", json={"url": urls[1]}).data.decode()
    shown["postgres"] = (site.data.path / "postgres.log").read_text()
    secrets = [PASSWORD, site.token, site.search_token, site.header, site.database_password]
    assert [place for place, text in shown.items() if any(secret in text for secret in secrets)] == []
    assert site.api.get("/images", {"q": PASSWORD})["images"] == []


def test_without_redis_search_works_and_the_pages_say_why_crawls_wait(site, host):
    site.crawl(host.urls([1, 2]))
    wait_for(lambda: not site.metrics()["busy_processes"])
    with site.hold_down("redis"):
        crawl = site.api.post("/crawls", {"urls": host.urls([3, 4])})
        assert len(site.api.upload("/search", [("image", "q.jpg", jpeg(1))])["results"]) == 2
        assert [site.request(path, None).status for path in ("/livez", "/healthz")] == [200, 503]
        assert site.metrics()["broker_up"] == 0
        wait_for(lambda: "Redis is not answering" in site.text(f"/crawls/{crawl['id']}"))
    assert finished(site, crawl)["indexed"] == 2
    wait_for(lambda: "Redis is not answering" not in site.text("/workers"))
    assert "Deprecation" not in site.output


def test_without_postgres_a_page_says_so_and_comes_back(site, start_host, open_page, page_problems):
    gate = threading.Event()
    host = start_host({"*": held(gate)})
    page = open_page(site.url, extra_http_headers={"Authorization": f"Bearer {site.token}"})
    crawl = site.api.post("/crawls", {"urls": host.urls(range(20))})
    wait_for(lambda: host.paths)
    with site.hold_down("postgres"):
        # PostgreSQL's own children leave its process group, and take a moment to notice.
        wait_for(lambda: site.metrics()["database_up"] == 0)
        gate.set()
        page.goto(f"/crawls/{crawl['id']}")
        expect(page.locator("#failure")).to_contain_text("PostgreSQL is not answering")
        assert site.request("/livez", None).status == 200
        assert str(site.data.sockets) not in site.request("/healthz", None).data.decode()
    expect(page.locator("#progress")).to_contain_text("20 of 20", timeout=60_000)
    assert finished(site, crawl)["indexed"] == 20
    assert site.database_password not in site.output
    page_problems.clear()
