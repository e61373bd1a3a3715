"""The manual's links lead somewhere, its commands parse, and its examples run."""

import re
import shutil

import pytest
from tests.support.manual import BLOCK, PAGES, ROOT, RUNNABLE, parse_commands, text_of


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


@pytest.mark.usefixtures("example_files")
def test_every_command_parses():
    assert parse_commands(block for page in PAGES for block in BLOCK.findall(text_of(page))) > 40


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run(page, run_examples):
    assert run_examples(BLOCK.findall(text_of(page)))
