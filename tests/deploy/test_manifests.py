"""The Kubernetes manifests and the systemd units."""

import configparser
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import kubernetes_validate
import pytest
import yaml
from tests.support.servers import execute

from vitrail.context import Context
from vitrail.crawls.models import CrawlOptions
from vitrail.crawls.submit import open_crawl
from vitrail.store.db.pool import connections_needed
from vitrail_cli.main import main

DEPLOY = Path(__file__).parents[2] / "deploy"
FILES = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["resources"]
OBJECTS = [one for name in FILES for one in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())]
BUILT_IN = [one for one in OBJECTS if not one["apiVersion"].startswith("keda.sh/")]
UNITS = sorted((DEPLOY / "systemd").iterdir())


def parse(command):
    """Raise unless `vitrail` knows the command and its options."""
    _, name, *arguments = command
    main.get_command(click.Context(main), name).make_context(name, arguments)


@pytest.mark.parametrize("manifest", BUILT_IN, ids=lambda one: f"{one['kind']}/{one['metadata']['name']}")
def test_a_manifest_fits_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, kubernetes_validate.utils.latest_version(), strict=True)
    if template := manifest["spec"].get("template"):
        parse(template["spec"]["containers"][0]["command"])


def test_scaling_counts_the_urls_of_running_crawls(settings, database_url):
    (scaler,) = (one["spec"] for one in OBJECTS if one["kind"] == "ScaledObject")
    query = scaler["triggers"][0]["metadata"]["query"]
    assert execute(database_url, query) == [(0,)]
    context = Context(settings)
    _, paused = (open_crawl(context, CrawlOptions(), name) for name in ("running", "paused"))
    context.database.close()
    execute(database_url, "UPDATE crawls SET total = 10, indexed = 3")
    execute(database_url, f"UPDATE crawls SET state = 'paused' WHERE id = {paused}")
    assert execute(database_url, query) == [(7,)]


def test_the_most_pods_fit_the_default_connections_of_postgres():
    specs = {(one["kind"], one["metadata"]["name"]): one["spec"] for one in OBJECTS}
    web, worker = specs["Deployment", "vitrail-web"], specs["Deployment", "vitrail-worker"]
    workers = specs["ScaledObject", "vitrail-worker"]["maxReplicaCount"]
    assert "--workers=1" in worker["template"]["spec"]["containers"][0]["command"]
    assert [spec["strategy"]["rollingUpdate"]["maxSurge"] for spec in (web, worker)] == [0, 0]
    probes, scaler, for_superusers = workers, 1, 3
    assert connections_needed(web["replicas"], workers, workers) + probes + scaler <= 100 - for_superusers


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_a_unit_runs_a_real_command(unit):
    sections = configparser.ConfigParser()
    sections.read(unit)
    parse(shlex.split(sections["Service"]["ExecStart"]))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="There is no systemd here.")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for unit in UNITS:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/vitrail", sys.prefix))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
