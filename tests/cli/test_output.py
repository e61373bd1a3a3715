import io
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrail.client.reporter import Reporter
from vitrail.client.saving import save
from vitrail.errors import InputError
from vitrail_cli.output import confirm, print_table, printable


@given(st.text(st.characters(max_codepoint=0xE000, exclude_categories=[])))
def test_printable_text_is_encodable_and_has_no_controls(text):
    shown = printable(text).encode().decode()
    assert not any(ord(letter) < 32 or 127 <= ord(letter) < 160 for letter in shown)


def test_tables_align_and_show_text_as_it_is(capsys):
    print_table(["id", "name"], [(7, "[red]猫[/red]"), (120, "\x1b[2Ja\nb"), (None, "x" * 300)])
    assert capsys.readouterr().out.splitlines() == [
        " id  name",
        "  7  [red]猫[/red]",
        r"120  \x1b[2Ja\nb",
        "     " + "x" * 300,
    ]


def test_piped_input_cannot_confirm(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    confirm("Delete it?", yes=True)
    with pytest.raises(InputError, match="--yes"):
        confirm("Delete it?", yes=False)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from vitrail_cli.main import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert {"celery", "cv2", "flask", "httpx2", "numba", "numpy", "psycopg2", "pydantic", "rich"}.isdisjoint(
        imported
    )


def test_saving_writes_through_a_pipe_or_a_link_and_leaves_it_in_place(tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    link.symlink_to("target")

    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save([b"one"], pipe, Reporter())
        assert reader.read() == b"one"
    save([b"two"], link, Reporter())

    assert pipe.is_fifo()
    assert (tmp_path / "target").read_bytes() == b"two"
