"""A program that follows a released manual still works."""

import json
import re
import shutil

import pytest
from tests.fixtures.record import FOLDER, public_names
from tests.support.manual import parse_commands

PAGES = {
    f"{file.stem}/{page}": content
    for file in sorted(FOLDER.glob("release-*-manual.json"))
    for page, content in json.loads(file.read_text()).items()
}


@pytest.mark.parametrize("file", sorted(FOLDER.glob("release-*-names.json")), ids=lambda path: path.stem)
def test_no_command_option_route_field_metric_or_setting_is_gone(system, file):
    def without_converters(names):
        """Flask's name for how it reads a part of a path is not public."""
        return {re.sub(r"<\w+:", "<", name) for name in names}

    assert (
        without_converters(json.loads(file.read_text())) - without_converters(public_names(system)) == set()
    )


def test_every_import_works():
    code = "".join(code for page in PAGES.values() for kind, code in page["blocks"] if kind == "python")
    imports = re.findall(r"^(?:from|import) vitrail.*", code, re.MULTILINE)
    assert len(imports) > 5
    exec("\n".join(imports), {})


@pytest.mark.usefixtures("example_files")
def test_every_command_parses():
    assert parse_commands(block for page in PAGES.values() for block in page["blocks"]) > 40


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("page", [name for name, page in PAGES.items() if page["runs"]])
def test_examples_run(page, run_examples):
    assert run_examples(PAGES[page]["blocks"])
