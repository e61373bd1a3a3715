"""Parsing and running the examples of a manual."""

import re
import shlex
import subprocess
from itertools import takewhile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from tests.support.shelf import collage, saved

from vitrail_cli.main import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))]
# The examples of these pages start or change servers, so they are parsed but not run.
_NOT_RUN = {f"docs/guide/{name}.md" for name in ("access", "backup", "deploying", "monitoring", "running")}
_EXAMPLE = re.compile(r"^(```python|vitrail |curl )", re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


RUNNABLE = [page for page in PAGES if page not in _NOT_RUN and _EXAMPLE.search(text_of(page))]


def commands(code):
    """Each line's words, up to a pipe."""
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith(("vitrail ", "curl ")):
            yield list(takewhile(lambda word: word != "|", shlex.split(line, comments=True)))


def parse_commands(blocks):
    """Parse each `vitrail` command without running it, and count them."""
    ours = [words for _, code in blocks for program, *words in commands(code) if program == "vitrail"]
    for words in ours:
        command, rest = main, words
        while isinstance(command, click.Group):
            command, rest = command.get_command(click.Context(command), rest[0]), rest[1:]
            assert command, words
        command.make_context(shlex.join(words), rest).close()
    return len(ours)


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """A working folder with the pictures and settings that the examples name."""
    monkeypatch.chdir(tmp_path)
    single = ["photo.jpg", "photo.heic", "slide.png", "slide.tif", "Pictures/a.jpg", "unsorted/a.jpg"]
    folders = [f"{folder}/{at}.png" for folder in ("slides", "sorted/cats", "sorted/dogs") for at in range(6)]
    for seed, name in enumerate(single + folders):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(saved(collage(seed)))
    for name in ("settings.json", "microscope.json"):
        Path(name).write_text("{}")
    Path("vitrail.zip").touch()
    return tmp_path


@pytest.fixture
def made_real(example_files, system, host):
    """Index what the examples take for granted. Returns a function that puts real addresses and ids in."""
    kinds = ["cat,cats", "dog,dogs"]
    rows = [f"{url},SKU-{at},{kinds[at % 2]}" for at, url in enumerate(host.urls(range(12)))]
    listed = "\n".join(["image_url,sku,species,folder", *rows])
    for name in ("urls.csv", "products.csv"):
        Path(name).write_text(listed)
    host.routes |= {"/feed.csv": listed.encode(), "/a.jpg": Path("photo.jpg").read_bytes()}
    for collection in ("default", "lab", "test", "train", "shop"):
        crawl = system.api.post("/crawls", {"text": listed, "collection": collection, "id_column": "sku"})
        system.wait_for_crawl(crawl["id"])
    ids = [image["id"] for image in system.api.get("/images")["images"]]
    real = {
        r"http://127\.0\.0\.1:8000": system.url,
        r"\$API": f"{system.url}/api/v1",
        r"https://[\w.]*example[\w.]*": host.url,
        r"old\.example\.com": host.name,
        r"(crawls/|crawls \w+ )\d+": rf"\g<1>{crawl['id']}",
        r"(id=|of=|images/)17\b": rf"\g<1>{ids[0]}",
        r"cats 12 15 31": "cats {} {} {}".format(*ids),
        r"~/": "",
        r"(duplicates show )\d+": lambda found: f"{found[1]}{system.api.post('/duplicates', {})['id']}",
        r"vitrail delete": "vitrail delete --yes",
    }

    def fill(code):
        for pattern, replacement in real.items():
            code = re.sub(pattern, replacement, code)
        assert set(re.findall(r"https?://([^/:]*)", code)) <= {"127.0.0.1"}
        return code

    return fill


@pytest.fixture
def run_examples(made_real, system):
    """A function that runs blocks of Python, `vitrail` and `curl`, and counts what it ran."""

    def run(blocks):
        ran, names = 0, {}
        for language, code in blocks:
            if language == "python":
                exec(made_real(code), names)
                ran += 1
            for program, *words in commands(made_real(code)):
                if program == "curl":
                    flags = ["--silent", "--fail-with-body", "--noproxy", "*"]
                    done = subprocess.run(["curl", *flags, *words], capture_output=True)
                    assert done.returncode == 0, (words, done.stdout)
                else:
                    result = CliRunner().invoke(main, words, env={"VITRAIL_SERVER": system.url})
                    assert result.exit_code == 0, (words, result.output, result.exception)
                ran += 1
        return ran

    return run
