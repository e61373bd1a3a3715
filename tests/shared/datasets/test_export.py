"""From a list to files that training code reads."""

import io
import json
import tarfile
import zipfile

import pyarrow.parquet as pq
import pytest
import webdataset
from click.testing import CliRunner
from PIL import Image
from tests.support.shelf import collage, saved
from tests.support.stack import wait_for

from vitrail import Client
from vitrail.client.dataset_folder import DatasetFolder
from vitrail.errors import ConflictError, InputError
from vitrail_cli.main import main


@pytest.fixture
def client(system):
    with Client(system.url) as client:
        yield client


@pytest.fixture
def add(client, host, tmp_path):
    """Crawl rows, each with a seed or a file's content under `image`."""

    def add(rows, **options):
        lines = []
        for row in map(dict, rows):
            image, path = row.pop("image"), f"/{len(host.routes)}.jpg"
            host.routes[path] = image if isinstance(image, bytes) else saved(collage(image, (450, 300)))
            lines.append(json.dumps({"url": host.url + path, **row}))
        (tmp_path / "list.jsonl").write_text("\n".join(lines))
        return client.add(tmp_path / "list.jsonl", wait=True, **{"keep_images": 256} | options)

    return add


def captioned(count, first=0):
    return [{"image": seed, "caption": f"Café {seed}"} for seed in range(first, first + count)]


def read(folder):
    shards = sorted(map(str, folder.glob("*.tar")))
    return list(webdataset.WebDataset(shards, shardshuffle=False).decode("pil"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "export.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_shards_have_the_layout_of_img2dataset(system, add, tmp_path):
    extra = [{"width": "wide", "price": 1, "tags": ["a"]}, {"price": 2.5, "tags": "b"}, {"caption": None}]
    add([row | more for row, more in zip(captioned(3), extra, strict=True)])
    out = tmp_path / "out"
    words = ["export", "--type", "webdataset", "--out", str(out), "--shard-size", "2"]
    result = CliRunner().invoke(main, words, env={"VITRAIL_SERVER": system.url})
    assert (result.exit_code, result.stdout) == (0, f"Wrote 3 samples to {out}.\n")

    endings = (".parquet", ".tar", "_stats.json")
    assert sorted(contents(out)) == [f"0000{shard}{ending}" for shard in (0, 1) for ending in endings]
    samples = read(out)
    assert [(one["__key__"], one["txt"], one["jpg"].size) for one in samples] == [
        ("000000000", "Café 0", (384, 256)),
        ("000000001", "Café 1", (384, 256)),
        ("000000002", "", (384, 256)),
    ]
    expected = {"width": 384, "original_width": 450, "list_width": "wide", "tags": ["a"], "status": "success"}
    assert samples[0]["json"].items() >= expected.items()
    tables = [pq.read_table(out / f"0000{shard}.parquet") for shard in (0, 1)]
    assert tables[0].schema == tables[1].schema
    assert tables[0].select(["key", "price", "tags", "flags"]).to_pylist() == [
        {"key": "000000000", "price": 1.0, "tags": '["a"]', "flags": []},
        {"key": "000000001", "price": 2.5, "tags": "b", "flags": []},
    ]
    assert system.sql("SELECT count(*) FROM dataset_samples") == [(0,)]


def test_duplicates_leaks_and_flagged_images_stay_out_and_items_stay_together(client, add, tmp_path):
    def smaller(seed):
        return saved(collage(seed, (450, 300)).resize((330, 220), Image.Resampling.LANCZOS))

    rows = [row | {"sku": f"item {at // 2}"} for at, row in enumerate(captioned(12))]
    rows += [{"image": smaller(0), "caption": "copy"}, {"image": 2, "caption": "same file"}]
    rows += [{"image": saved(Image.new("RGB", (300, 300), "white")), "caption": "blank"}]
    add(rows, collection="train", id_column="sku")
    add([{"image": smaller(4)}], collection="held out", keep_images=None)
    with pytest.raises(InputError, match="held out, train"):
        client.export(tmp_path / "all", type="webdataset", split="50/25/25")

    def export(name, **options):
        dataset = client.export(
            tmp_path / name, type="webdataset", collection="train", split="50/25/25", **options
        )
        return dataset, {
            one["txt"]: split for split in dataset.splits for one in read(tmp_path / name / split)
        }

    _, sides = export("whole")
    assert len(sides) == 15
    assert all(sides[f"Café {at}"] == sides[f"Café {at + 1}"] for at in range(0, 12, 2))
    assert (sides["copy"], sides["same file"]) == (sides["Café 0"], sides["Café 2"])
    assert export("reseeded", seed=1)[1] != sides

    clean, sides = export("clean", drop_duplicates=True, drop_leaks="held out", drop_flagged=True)
    assert set(sides) == {f"Café {at}" for at in range(12)} - {"Café 4"}
    assert clean.left_out == {"flagged": 1, "leaked": 1, "duplicates": 2, "unchecked": 0, "unkept": 0}


@pytest.mark.parametrize("kind", ["webdataset", "imagefolder"])
def test_an_interrupted_export_resumes_and_no_other_is_overwritten(client, add, tmp_path, monkeypatch, kind):
    add(captioned(5))
    out, options = tmp_path / "out", {"type": kind, "shard_size": 2}
    client.export(tmp_path / "whole", **options)
    download, asked = client.api.download, []

    def interrupted(path):
        asked.append(path.rpartition("/")[2])
        content = b"".join(download(path))
        yield content[: len(content) // 2]
        if asked[-1] == "00001.tar" and asked.count("00001.tar") == 1:
            raise KeyboardInterrupt
        yield content[len(content) // 2 :]

    monkeypatch.setattr(client.api, "download", interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.export(out, **options)
    add(captioned(1, first=5))
    with pytest.raises(ConflictError, match="part of an export with other samples"):
        client.export(out, **options | {"shard_size": 3})
    assert client.export(out, **options).samples == 5
    assert (contents(out), asked.count("00000.tar")) == (contents(tmp_path / "whole"), 1)

    with pytest.raises(ConflictError, match="--overwrite"):
        client.export(out, **options)
    (out / "notes.txt").write_text("mine")
    client.export(out, type="webdataset", overwrite=True)
    assert sorted(contents(out)) == ["00000.parquet", "00000.tar", "00000_stats.json", "notes.txt"]
    (out / "00000.tar").write_bytes(b"cut short")
    client.export(out, type="webdataset")
    assert len(read(out)) == 6
    with pytest.raises(ConflictError, match="holds other files"):
        client.export(tmp_path, type="webdataset", overwrite=True)


def test_originals_go_into_a_folder_as_they_came_and_into_shards_as_jpeg(client, add, tmp_path, bucket):
    png, jpeg = saved(collage(1), "PNG"), saved(collage(2))
    add([{"image": png, "kind": "../cats"}, {"image": jpeg}], keep_images="original")
    client.export(f"{bucket.url}/pets", type="imagefolder", label="kind")
    files = contents(bucket.folder / "pets")
    lines = map(json.loads, files.pop("metadata.jsonl").splitlines())
    assert files == {"%2E.%2Fcats/000000000.png": png, "unlabeled/000000001.jpg": jpeg}
    assert [line["file_name"] for line in lines] == sorted(files)

    dataset = client.datasets.prepare(type="imagefolder", label="kind")
    with zipfile.ZipFile(io.BytesIO(b"".join(client.api.download(f"/datasets/{dataset.id}/zip")))) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == contents(bucket.folder / "pets")

    client.export(f"{bucket.url}/pets", type="webdataset", overwrite=True)
    assert DatasetFolder(f"{bucket.url}/pets").contents()[1] == set()
    with tarfile.open(bucket.folder / "pets/00000.tar") as shard:
        converted, untouched = (shard.extractfile(f"00000000{at}.jpg").read() for at in (0, 1))
    assert (Image.open(io.BytesIO(converted)).format, untouched) == ("JPEG", jpeg)
    client.export(tmp_path / "small", type="webdataset", size=120)
    assert {(*one["jpg"].size, one["json"]["width"]) for one in read(tmp_path / "small")} == {(160, 120, 160)}


def test_what_cannot_be_written_is_refused_by_name(system, client, add, tmp_path):
    out = tmp_path / "out"
    add(captioned(2))
    add(captioned(1, first=2), keep_images=None)
    for options, message in [
        ({}, "No copy is kept for 1 of the 3 images"),
        ({"size": 512, "drop_unkept": True}, "size 512"),
        ({"caption": "Captions", "drop_unkept": True}, 'Did you mean "caption"'),
        ({"min_width": 9000}, "No image passes"),
    ]:
        with pytest.raises((ConflictError, InputError), match=message):
            client.export(out, type="webdataset", **options)
    assert not out.exists()

    dataset = client.datasets.prepare(drop_unkept=True)
    assert (dataset.samples, dataset.left_out.unkept) == (2, 1)
    client.delete(image=system.sql("SELECT min(image_id) FROM kept_images")[0][0])
    with pytest.raises(ConflictError, match="have gone since"):
        list(client.api.download(f"/datasets/{dataset.id}/files/00000.tar"))

    [(name,)] = system.sql("SELECT name FROM kept_images")
    (system.data.images / name).rename(tmp_path / "away")
    with pytest.raises(ConflictError, match="have gone since"):
        client.export(out, type="webdataset", drop_unkept=True)
    (tmp_path / "away").rename(system.data.images / name)
    assert client.export(out, type="webdataset", drop_unkept=True).samples == 1


def test_a_stack_keeps_its_images_in_a_bucket(start_stack, host, bucket, tmp_path):
    stack = start_stack(workers=1, env={"VITRAIL_STORAGE": f"{bucket.url}/kept", **bucket.env})
    with Client(stack.url) as client:
        client.add(host.urls(range(5)), keep_images=64, wait=True)
        assert (len(list(bucket.folder.glob("kept/*/*.jpg"))), stack.data.images.exists()) == (5, False)
        client.export(tmp_path / "out", type="webdataset")
        assert [one["jpg"].size for one in read(tmp_path / "out")] == [(85, 64)] * 5
        assert "5 kept images" in stack.cli("backup", tmp_path / "backup.zip").stdout
        client.delete(collection="default")
    wait_for(lambda: not list(bucket.folder.glob("kept/*/*.jpg")))
