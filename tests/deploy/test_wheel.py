"""The wheel, installed outside the checkout with links to the libraries that it declares."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import urllib3
from numba.core.caching import UserProvidedCacheLocator
from packaging.requirements import Requirement
from tests.support import stack as stack_module

import vitrail
from vitrail.crawls.sample_images import sample_drawings

ROOT = Path(__file__).parents[2]
FOLDERS = [ROOT / name for name in ("shared", "worker", "web", "cli")]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.iterdir())


def install(wheel, prefix):
    """Return the installed package's folder."""
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (installed,) = metadata.distributions(path=[str(packages)])
    link_requirements(installed, packages, set())
    return packages / "vitrail"


def link_requirements(distribution, packages, seen, extra=""):
    """Link in what pip would install and nothing else, so that an undeclared library is missed."""
    for needed in map(Requirement, distribution.requires or []):
        if needed in seen or (needed.marker and not needed.marker.evaluate({"extra": extra})):
            continue
        seen.add(needed)
        library = metadata.distribution(needed.name)
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(library.locate_file(name))
        for its_extra in ("", *needed.extras):
            link_requirements(library, packages, seen, its_extra)


def lend_kernels(package, cache):
    """Spare the compiling. numba files its code by the source's folder, and checks it against the source."""
    source = Path(vitrail.__file__).parent
    for module in source.glob("vision/**/__init__.py"):
        ours, theirs = (
            UserProvidedCacheLocator.get_suitable_cache_subpath(folder / module.relative_to(source))
            for folder in (source, package)
        )
        if (compiled := Path(os.environ["NUMBA_CACHE_DIR"]) / ours).exists():
            shutil.copytree(compiled, cache / theirs, ignore=shutil.ignore_patterns("*.tmp.*"))


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    sources = {
        path.relative_to(folder).as_posix()
        for folder in FOLDERS
        for path in folder.glob("*/**/*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == sources


def test_the_installed_program_runs_the_main_job(wheel, tmp_path, monkeypatch, start_stack):
    package = install(wheel, tmp_path / "venv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    found = [tmp_path / "venv/bin/python", "-c", "import vitrail; print(vitrail.__path__[0])"]
    assert subprocess.check_output(found, text=True).strip() == str(package)

    lend_kernels(package, tmp_path / "kernels")
    monkeypatch.setattr(stack_module, "VITRAIL", [str(tmp_path / "venv/bin/vitrail")])
    stack = start_stack(workers=1, env={"NUMBA_CACHE_DIR": tmp_path / "kernels"})
    drawings = list(sample_drawings())
    assert stack.wait_for_crawl(stack.api.post("/crawls/sample")["id"])["indexed"] == len(drawings)
    best = stack.api.upload("/search", [("image", "query.jpg", drawings[0].jpeg)])["results"][0]
    assert best["urls"] == [f"sample:{drawings[0].name}.jpg"]

    with urllib3.PoolManager() as browser:
        assets = set(re.findall(r'"(/static/[^"#]+)', browser.request("GET", stack.url).data.decode()))
        assert {Path(asset.partition("?")[0]).suffix for asset in assets} >= {".css", ".js"}
        assert {browser.request("GET", stack.url + asset).status for asset in assets} == {200}
