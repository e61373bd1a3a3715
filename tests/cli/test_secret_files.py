import os

import pytest

from vitrail.errors import InputError
from vitrail_cli.secret_files import read_secret_files


@pytest.fixture
def token_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"VITRAIL_TOKEN_FILE": str(tmp_path / "token")})
    return tmp_path / "token"


@pytest.mark.parametrize(("variable", "token"), [("", "from-file"), ("from-variable", "from-variable")])
def test_a_file_stands_in_for_a_variable_that_is_not_set(token_file, variable, token):
    token_file.write_text("from-file\r\n", "utf-8-sig")
    os.environ["VITRAIL_TOKEN"] = variable
    read_secret_files()
    assert os.environ["VITRAIL_TOKEN"] == token


@pytest.mark.parametrize("content", [None, b"\n", b"\xff\xfe"])
def test_a_useless_file_never_means_no_token(token_file, content):
    if content:
        token_file.write_bytes(content)
    with pytest.raises(InputError, match="VITRAIL_TOKEN_FILE"):
        read_secret_files()
