import io
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from PIL.ExifTags import Base as Tag
from tests.support.shelf import collage, saved

import vitrail
from vitrail.errors import InputError, NotFoundError
from vitrail_cli.main import main


@pytest.fixture
def client(system):
    with vitrail.Client(system.url) as client:
        yield client


def test_a_list_is_indexed_searched_paged_exported_and_deleted(client, host, tmp_path):
    urls = host.urls(range(6))
    listed = tmp_path / "shop.csv"
    listed.write_text("url,sku,price\n" + "".join(f"{url},S{n},{5 * n}.50\n" for n, url in enumerate(urls)))
    crawl = client.add(listed, collection="shop", id_column="sku", wait=True)
    assert (crawl.state, crawl.indexed, crawl.lists[0].url_column) == ("done", 6, "url")

    stored = client.item("S2").images[0]
    content = client.thumbnail(stored.id)
    (tmp_path / "query.jpg").write_bytes(content)
    picture = Image.open(io.BytesIO(content))
    for query in (
        stored,
        stored.id,
        [stored.id],
        urls[2],
        content,
        io.BytesIO(content),
        tmp_path / "query.jpg",
        picture,
    ):
        assert client.search(query, limit=1)[0].urls == [urls[2]]
    first = client.search(content, limit=4, box=(0, 0, 1, 1))
    assert (len(first), len(first.next_page()), first.next_page().next_page()) == (4, 2, None)
    assert [one.item for one in client.search(item="S2", metadata={"sku": "S1"})] == ["S1"]

    cheap = client.browse(where="price<20", collection="shop")
    cheap.page_size = 3
    assert sorted(image.item for image in cheap) == ["S0", "S1", "S2", "S3"]
    assert len(list(client.browse(limit=2))) == 2
    assert [row.line for row in client.crawls.rows(crawl.id)] == [2, 3, 4, 5, 6, 7]
    client.export(out := tmp_path / "dear.jsonl", where=["price>20", "sku!=S4"], keys=False)
    assert json.loads(out.read_text())["item"] == "S5"

    with pytest.raises(InputError, match="colection"):
        client.search(stored.id, colection="shop")
    with pytest.raises(InputError, match="has no name"):
        client.delete(item=None, collection="shop")
    with pytest.raises(NotFoundError):
        client.delete(item=["S0", "misspelled"])
    assert client.delete(item=[], collection="shop").urls == 0
    words = ["delete", "--item", "S0", "--item", "S1", "--yes", "--server", client.server]
    assert CliRunner().invoke(main, words).output == "Deleted. URLs: 2. Images: 2.\n"
    assert sorted(image.item for image in client.browse()) == ["S2", "S3", "S4", "S5"]


def test_photos_keep_what_they_say_when_a_folder_is_added_again(client, tmp_path):
    def write(name, seed, date):
        exif = Image.Exif()
        exif.update({Tag.DateTime: date, Tag.Model: "X100"})
        (tmp_path / name).write_bytes(saved(collage(seed), exif=exif))

    def before_2020():
        client.add(tmp_path, collection="photos", sync=True, wait=True)
        return sorted(
            Path(one.metadata["path"]).name for one in client.browse(where=["date<2020", "camera=X100"])
        )

    write("old.jpg", 1, "2019:12:31 23:00:00")
    write("new.jpg", 2, "2020:01:01 01:00:00")
    assert before_2020() == ["old.jpg"]
    write("new.jpg", 2, "2001:01:01 01:00:00")
    assert before_2020() == ["new.jpg", "old.jpg"]


def test_waiting_can_be_given_up(client):
    crawl = client.api.post("/crawls", {"more": True})
    with pytest.raises(TimeoutError, match="goes on"):
        client.crawls.wait(crawl["id"], timeout=0.1)


def _commands(group, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*words, name), command
        if hasattr(command, "list_commands"):
            yield from _commands(command, (*words, name))


def test_no_command_ignores_a_repeated_option():
    tried = set()
    for words, command in _commands(main):
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                twice = [option.opts[0], *["1"] * option.nargs] * 2
                result = CliRunner().invoke(main, [*words, *twice, "--help"])
                assert (result.exit_code, "was given 2 times" in result.output) == (2, True), (words, twice)
                tried.add(words[0])
    assert tried >= {"add", "duplicates", "up"}
