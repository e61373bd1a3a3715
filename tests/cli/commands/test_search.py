import json
import re
import threading
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from tests.support.manual import text_of
from tests.support.shelf import collage, saved
from werkzeug.serving import make_server

from vitrail_cli.main import main


@pytest.fixture
def server_url(index_client):
    server = make_server("127.0.0.1", 0, index_client.application)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture
def vitrail(server_url, shelf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2, 3):
        Path(f"{seed}.jpg").write_bytes(saved(collage(seed)))
        shelf.add(collage(seed), collection="shop", item=f"SKU/{seed}", metadata={"title": f"thing{seed}"})

    def run(line, code=0, **options):
        result = CliRunner().invoke(main, line, env={"VITRAIL_SERVER": server_url}, **options)
        assert result.exit_code == code, result.output
        return result.stderr if code else result.stdout

    return run


def test_search(vitrail):
    assert vitrail("search 2.jpg").splitlines()[1].split() == [
        *("1.000", "2", "320×240", "SKU/2", "http://images.example/2.jpg")
    ]
    found = vitrail("search - --mode copies", input=saved(collage(2)))
    assert re.search(r"duplicate +at 0.00,0.00,1.00,1.00", found)
    for query in (
        "--id 1 --id 2 --exclude-self",
        "1.jpg --metadata title=thing3",
        "--item SKU/1 --words thing3",
    ):
        assert [one["id"] for one in json.loads(vitrail(f"search {query} --json"))["results"]] == [3]
    assert "metadata.title" in vitrail("search 1.jpg --csv")
    assert "no file missing.jpg" in vitrail("search missing.jpg", 1)
    assert "no collection 'x'" in vitrail("search 1.jpg --collection x", 1)


def test_compare(vitrail):
    assert re.search(
        r"score +1.000.*copies +yes.*relation +duplicate.*K123_PX", vitrail("compare 1.jpg 1"), re.DOTALL
    )
    assert json.loads(vitrail("compare 1.jpg 2.jpg --json"))["overlap"] is None


def test_browse_show_and_status(vitrail):
    assert [line.split()[0] for line in vitrail("browse").splitlines()] == ["id", "3", "2", "1"]
    assert len(vitrail("browse thing2").splitlines()) == 2
    assert re.search(r"SKU/1.*thing1.*K12", vitrail("show 1"), re.DOTALL)
    assert json.loads(vitrail("show --item SKU/2 --json"))["images"][0]["id"] == 2
    assert re.search(r"Images +3", vitrail("status"))


def test_collections(vitrail):
    vitrail("collections create a/b")
    vitrail("collections rename a/b 'c d'")
    assert [line.split() for line in vitrail("collections").splitlines()[1:]] == [
        ["c", "d", "0", "0", "off"],
        ["shop", "3", "1", "off"],
    ]
    assert "already" in vitrail("collections create shop", 1)


def test_a_failed_export_leaves_the_earlier_file(vitrail):
    vitrail("export --out all.parquet")
    vitrail("export --out all.parquet --collection nowhere", 1)
    assert [path.name for path in Path().glob("all*")] == ["all.parquet"]
    assert pq.read_table("all.parquet")["id"].to_pylist() == [1, 2, 3]
    assert len(vitrail("export").splitlines()) == 3


@pytest.mark.usefixtures("vitrail")
def test_the_manual_s_recipe_for_similar_items(server_url):
    manual = text_of("docs/guide/searching.md")
    (recipe,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(recipe.replace("http://127.0.0.1:8000", server_url), names)
    assert sorted(item for item, _ in names["similar_items"]("SKU/1")) == ["SKU/2", "SKU/3"]
    assert names["similar_items"]("not indexed yet") == []
