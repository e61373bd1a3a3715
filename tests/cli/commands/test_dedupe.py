import json
import signal
import subprocess
import sys
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
from tests.support.duplicates import captioned, mirrored, original, serve, smaller, table
from tests.support.stack import wait_for


def contents(system):
    return [
        system.sql(f"SELECT count(*) FROM {name}") for name in ("collections", "list_rows", "images", "urls")
    ]


def test_a_list_comes_back_whole_with_a_verdict_on_each_row(system, host, tmp_path):
    small, best, alone, leak, trained, same = serve(
        host,
        small=smaller(1),
        best=original(1),
        alone=original(2),
        leak=mirrored(3),
        trained=original(3),
        same=original(1),
    )
    system.crawl([trained], collection="train")
    before = contents(system)
    (tmp_path / "in.csv").write_text(
        f"sku,image_url,Group,note\n001,{small},shoes,=1+1\n002,{best} {alone},hats,\n003,,bags,none\n"
        f"004,{host.url}/gone,bags,x\n005,{leak},bags,y\n006,{same},bags,z\n007,{best},bags,again\n"
    )
    result = system.cli("dedupe", "in.csv", "--against", "train", "--out", "out.csv", cwd=tmp_path)
    assert result.returncode == 0, result.stderr

    rows = table((tmp_path / "out.csv").read_text())
    assert list(rows[0]) == [
        "sku",
        "image_url",
        "Group",
        "note",
        "outcome",
        "vitrail_group",
        "keep",
        "reason",
        "line",
        "flags",
    ]
    assert [(row["line"], row["sku"], row["image_url"], row["outcome"], row["keep"]) for row in rows] == [
        ("2", "001", small, "duplicate", "false"),
        ("3", "002", best, "best", "true"),
        ("3", "002", alone, "unique", "true"),
        ("4", "003", "", "unchecked", ""),
        ("5", "004", f"{host.url}/gone", "unchecked", ""),
        ("6", "005", leak, "leaked", "false"),
        ("7", "006", same, "duplicate", "false"),
        ("8", "007", best, "duplicate", "false"),
    ]
    assert len({rows[place]["vitrail_group"] for place in (0, 1, 6, 7)}) == 1
    assert (rows[0]["note"], rows[0]["Group"]) == ("'=1+1", "shoes")
    assert "404" in rows[4]["reason"]
    assert contents(system) == before
    assert "keeps none of its rows" in result.stderr


def test_a_kept_folder_can_be_reviewed_and_cleaned(system, tmp_path):
    (tmp_path / "a.jpg").write_bytes(smaller(1))
    (tmp_path / "b.jpg").write_bytes(original(1))
    result = system.cli("dedupe", tmp_path, "--out", "-", "--keep", "--level", "fast")
    assert {row["url"][-5:]: row["keep"] for row in table(result.stdout)} == {
        "a.jpg": "false",
        "b.jpg": "true",
    }

    (job,) = json.loads(system.cli("duplicates", "list", "--json").stdout)["jobs"]
    assert f"vitrail delete --collection {job['collection']}" in result.stderr
    shown = system.cli("duplicates", "find", "--collection", job["collection"], "--level", "fast").stdout
    assert "newly checked: 0. Groups: 1." in shown
    assert shown.index("b.jpg") < shown.index("a.jpg")
    best, _ = table(system.cli("duplicates", "export", job["id"]).stdout)
    assert system.cli("duplicates", "remove", job["id"], best["group"]).returncode == 1
    assert system.cli("duplicates", "remove", job["id"], best["group"], "--yes").returncode == 0
    assert system.sql("SELECT id FROM images") == [(int(best["image_id"]),)]


def test_json_lines_keep_their_fields(system, host, tmp_path):
    records = [
        {"id": 1, "photo": {"url": host.urls([1])[0], "by": "Ann"}},
        {"id": 2, "url": "n/a", "late": True},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    first, second = table(system.cli("dedupe", tmp_path / "in.jsonl", "--out", "-").stdout)
    assert (first["photo.url"], first["photo"], first["outcome"]) == (
        *host.urls([1]),
        '{"by":"Ann"}',
        "unique",
    )
    assert (second["url"], second["late"], second["outcome"]) == ("n/a", "true", "unchecked")


def test_mistakes_are_caught_before_anything_is_fetched(system, host, tmp_path):
    (tmp_path / "in.txt").write_text(host.urls([1])[0])
    for options, complaint in [
        (["--out", "in.txt"], "overwrite"),
        (["--out", "no/such.csv"], "cannot be written"),
        (["--out", "out.csv", "--against", "typo"], "no collection"),
    ]:
        result = system.cli("dedupe", "in.txt", *options, cwd=tmp_path)
        assert (result.returncode, complaint in result.stderr) == (1, True), result.stderr
    assert (host.paths, system.sql("SELECT id FROM collections")) == ([], [])


def test_parquet_and_json_lines_keep_types_and_text(system, host, tmp_path):
    urls = [*serve(host, best=original(1), small=smaller(1), marked=captioned(1)), f"{host.url}/gone"]
    source = pa.table(
        {
            "caption": ["-50% off", "b", "=1+1", None],
            "url": urls,
            "stock": pa.array([1, 2, None, 4], pa.int16()),
            "day": [date(2020, 1, day) for day in range(1, 5)],
        }
    )
    whole = source.append_column("md5", pa.array([bytes([255, number]) for number in range(4)]))
    (tmp_path / "shards").mkdir()
    pq.write_table(whole[:1], tmp_path / "shards/0.parquet")
    pq.write_table(whole[1:], tmp_path / "shards/1.parquet")

    def run(*arguments):
        result = system.cli(*arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("dedupe", "shards", "--kept-only", "--keep", "--out", "clean.parquet")
    assert pq.read_table(tmp_path / "clean.parquet") == whole.take([0, 2, 3])

    export = ["duplicates", "export", system.api.get("/duplicates")["jobs"][0]["id"]]
    run(*export, "--rows", "--drop-variants", "--out", "rows.parquet")
    rows = pq.read_table(tmp_path / "rows.parquet")
    assert rows.select(source.column_names) == source
    assert rows["keep"].to_pylist() == [True, False, False, None]
    first = json.loads(run(*export, "--kept-only", "--type", "jsonl").splitlines()[0])
    assert first == {"caption": "-50% off", "url": urls[0], "stock": 1, "day": "2020-01-01", "md5": None}
    assert [row["caption"] for row in table(run(*export, "--kept-only"))] == ["-50% off", "'=1+1", ""]


def test_every_image_file_gets_a_row_and_no_name_of_a_kept_file_goes(system, tmp_path):
    files = {
        "real.jpg": original(1),
        "small.jpg": smaller(1),
        "z-copy.jpg": original(1),
        "lone.jpg": original(2),
    }
    files |= {"empty.jpg": b"", ".hidden.jpg": original(3), "logo.svg": b"<svg/>", "notes.txt": b"no image"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for name, target in {"a-link.jpg": "real.jpg", "a-small.jpg": "small.jpg", "broken.jpg": "gone"}.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "hard.jpg").hardlink_to(tmp_path / "lone.jpg")

    result = system.cli("dedupe", tmp_path, tmp_path / "real.jpg", "--out", "-", "--level", "fast")
    rows = table(result.stdout)
    assert {(row["path"].rpartition("/")[2], row["outcome"]) for row in rows} == {
        *((name, "best") for name in ("real.jpg", "a-link.jpg")),
        *((name, "duplicate") for name in ("small.jpg", "a-small.jpg", "z-copy.jpg")),
        *((name, "unique") for name in ("lone.jpg", "hard.jpg")),
        *((name, "unchecked") for name in ("empty.jpg", ".hidden.jpg", "logo.svg", "broken.jpg")),
    }
    assert all(row["reason"] for row in rows if row["outcome"] == "unchecked")


def test_groups_are_reviewed_from_the_command_line(system, host):
    system.crawl(serve(host, best=original(1), small=smaller(1), tiny=smaller(1, 240)))
    answer = json.loads(system.cli("duplicates", "find", "--level", "fast", "--json").stdout)
    job, (best, small, tiny) = answer["job"]["id"], (one["id"] for one in answer["groups"][0]["images"])
    for command in [
        ("not-duplicate", job, best, "--image", tiny),
        ("keep", job, best, "--image", small),
        ("accept", job, small),
        ("remove", job, "--accepted", "--yes"),
    ]:
        result = system.cli("duplicates", *command)
        assert result.returncode == 0, result.stderr
    assert sorted(system.sql("SELECT id FROM images")) == sorted([(small,), (tiny,)])


def test_a_hangup_leaves_no_collection(system, tmp_path):
    (tmp_path / "a.jpg").write_bytes(original(1))
    command = [sys.executable, "-m", "vitrail_cli", "dedupe", tmp_path, "--out", "-", "--server", system.url]
    with system.hold_down("worker"), subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: system.sql("SELECT 1 FROM list_rows"))
        process.send_signal(signal.SIGHUP)
    assert system.sql("SELECT name FROM collections") == []
