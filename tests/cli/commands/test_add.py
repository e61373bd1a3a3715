import json

import pyarrow as pa
import pyarrow.parquet as pq
from tests.support.hosts import jpeg
from tests.support.stack import run_vitrail


def test_a_folder_is_sent_once_and_then_only_its_changes(system, tmp_path):
    (tmp_path / "trip 1").mkdir()
    for name, content in {
        "a.jpg": jpeg(1),
        "trip 1/міст": jpeg(2),
        "notes.txt": b"hi",
        "cut.jpg": jpeg(3)[:900],
    }.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "trip 1" / "back").symlink_to(tmp_path)

    first = system.cli("add", tmp_path, "--wait")
    assert "3 URLs, 2 indexed, 0 pending, 1 failed" in first.stdout
    assert "Skipped 1 file: 1 not images" in first.stderr
    paths = system.sql("SELECT metadata->>'path' FROM list_rows WHERE metadata->>'folder' = 'trip 1'")
    assert paths == [(str(tmp_path.resolve() / "trip 1/міст"),)]

    (tmp_path / "cut.jpg").unlink()
    (tmp_path / "a.jpg").write_bytes(jpeg(4))
    second = system.cli("add", tmp_path, "--wait")
    assert "Sent 1 new or changed files; 1 were already indexed." in second.stderr
    assert second.returncode == 0
    assert system.sql("SELECT count(*) FROM images") == [(2,)]


def test_another_file_at_the_same_path_leaves_other_collections_alone(system, tmp_path):
    file = tmp_path.resolve() / "IMG_0001.jpg"
    for seed, card in enumerate(("first card", "second card")):
        file.write_bytes(jpeg(seed))
        system.cli("add", file, "--collection", card, "--wait")

    assert system.sql("SELECT count(DISTINCT image_id) FROM list_rows") == [(2,)]
    assert system.api.post("/removal", {"url": file.as_uri(), "collection": "first card"})["images"] == 1


def test_shards_a_pipe_and_urls_make_one_crawl(system, host, tmp_path):
    for shard in range(2):
        table = pa.table({"caption": ["one", "two"], "URL": host.urls([2 * shard, 2 * shard + 1])})
        pq.write_table(table, tmp_path / f"{shard}.parquet")
    host.routes["/more.txt"] = host.urls([6])[0].encode()
    sources = [tmp_path, "-", *host.urls([5]), f"{host.url}/more.txt"]

    result = system.cli("add", *sources, "--wait", "--json", input=f"{host.urls([4])[0]}\nnonsense\n")

    crawl = json.loads(result.stdout)
    assert (crawl["state"], crawl["indexed"], crawl["unusable"]) == ("done", 7, 1)
    assert '0.parquet: took the URLs from column "URL"' in result.stderr


def test_a_crawl_that_indexes_nothing_is_a_failure_and_can_be_retried(system, host):
    result = system.cli("add", f"{host.url}/late", "--wait")
    assert result.returncode == 1
    assert f"1 failed on {host.name}: The host answered 404 Not Found." in result.stdout

    host.routes["/late"] = jpeg(1)
    [crawl] = json.loads(system.cli("crawls", "list", "--json").stdout)["crawls"]
    system.cli("crawls", "retry", crawl["id"])
    assert system.cli("crawls", "show", crawl["id"], "--wait").returncode == 0
    assert ",indexed," in system.cli("crawls", "outcomes", crawl["id"]).stdout


def test_removals_wait_for_a_yes(system, host):
    system.crawl(host.urls(range(3)), collection="shop")
    sync = ["add", *host.urls([0]), "--collection=shop", "--sync", "--wait"]

    assert "remove 2 of the 3 URLs" in system.cli(*sync).stderr
    assert "3 URLs and 3 images" in system.cli("delete", "--collection=shop").stderr
    assert "removed 2 URLs" in system.cli(*sync, "--yes").stdout
    assert "Images: 1." in system.cli("delete", "--collection=shop", "--yes").stdout


def test_a_dry_run_prints_only_urls_and_needs_no_server():
    text = "name;photo\nA;https://img.example/a.jpg\nB;\nC;https://img.example/c.jpg\n"

    result = run_vitrail("add", "-", "--dry-run", input=text)

    assert result.stdout == "https://img.example/a.jpg\nhttps://img.example/c.jpg\n"
    assert "line 3" in result.stderr
    assert result.returncode == 0


def test_the_encoding_is_reported_and_can_be_named(system, host, tmp_path):
    file = tmp_path / "mac.csv"
    file.write_bytes(f"name,url\nCafé,{host.urls([0])[0]}\n".encode("mac-roman"))

    assert "mac.csv: read the text as cp1252 (--encoding" in run_vitrail("add", file, "--dry-run").stderr
    result = system.cli("add", file, "--encoding=MacRoman", "--json")

    assert json.loads(result.stdout)["lists"][0]["encoding"] == "mac-roman"
    assert "read the text as mac-roman" in result.stderr
    assert system.sql("SELECT metadata FROM list_rows") == [({"name": "Café"},)]


def test_a_piped_sync_that_would_remove_much_asks_for_a_yes(system, host):
    system.crawl(host.urls(range(3)), collection="shop")

    result = system.cli("add", "-", "--collection=shop", "--sync", input=host.urls([0])[0])

    assert "Pass --yes" in result.stderr
