"""Microscope files: deep samples, stacks, pixel sizes, and settings that mean the same at any size."""

import csv
import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from tests.support.shelf import collage, saved

import vitrail
from vitrail.errors import InputError
from vitrail.vision.decode import decode
from vitrail_cli.main import main

BRIGHT = ["--set", "brightness=white", "--set", "sensitivity=15,100", "--full-resolution"]


def run(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)], catch_exceptions=False)


def cells(value, count=2, side=128, radius=8, dtype=np.uint16):
    frame = np.random.default_rng(0).normal(500, 30, (side, side)).astype(dtype)
    for at in range(1, count + 1):
        cv2.circle(frame, (at * side // (count + 1),) * 2, radius, value, -1)
    return frame


def stack(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_batch_has_one_scale_and_raw_intensities(tmp_path):
    (tmp_path / "in").mkdir()
    for name, value in {"a.tif": 3000, "b.png": 6000, "c.tif": 12000}.items():
        Image.fromarray(cells(value)).save(tmp_path / "in" / name)
    result = run(tmp_path / "in", *BRIGHT, "--out", tmp_path / "out")
    assert "0 (black) to 13,000 (white)" in result.stderr
    rows = table(tmp_path / "out" / "objects.csv")
    assert [float(row["intensity"]) for row in rows] == [3000, 3000, 6000, 6000, 12000, 12000]
    assert [round(float(row["brightness"])) for row in rows[::2]] == [23, 46, 92]
    assert float(rows[0]["intensity_total"]) == 3000 * int(rows[0]["pixels"])

    fixed = run(tmp_path / "in" / "c.tif", *BRIGHT, "--intensity-range", "0,24000", "--parts", "--json")
    printed = json.loads(fixed.stdout)
    assert (printed["intensity_range"], printed["parts"][0]["brightness"]) == ([0, 24000], 50)


def test_sparse_cells_are_signal_and_a_hot_pixel_is_not(tmp_path):
    frame = cells(20000, count=4, side=1024, radius=8)
    frame[5, 900] = 65535
    Image.fromarray(frame).save(path := tmp_path / "frame.tif")
    found = vitrail.analyze(path, working_pixels=None)
    assert (found.intensity_range, found.coefficients.IA) == ((0, 21000), 5)
    assert found.parts().where(brightness=(None, 50))["intensity"].tolist() == [20000] * 4
    shrunk = vitrail.analyze(path, brightness="white", sensitivity=(30, 100))
    assert shrunk.parts()["intensity_max"].tolist() == [20000] * 4
    assert decode(path, pixels=None).rgb[:100].std() < 1


def test_a_narrow_band_is_stretched_and_noise_is_not():
    thermal = np.tile(np.linspace(29000, 30000, 200), (50, 1)).astype(np.uint16)
    assert vitrail.analyze(Image.fromarray(thermal)).intensity_range == (28900, 30100)
    assert vitrail.analyze(Image.fromarray(cells(0, count=0) + 9000)).intensity_range[0] == 0


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_every_page_is_measured(tmp_path, dtype, compression):
    frames = [cells(4000 * count, count, dtype=dtype) for count in (1, 2, 3)]
    path = stack(tmp_path / "stack.tif", frames, compression=compression)
    printed = json.loads(run(path, *BRIGHT, "--out", tmp_path / "out", "--write", "csv", "--json").stdout)
    assert [(one["page"], one["coefficients"]["IA"]) for one in printed] == [(1, 1), (2, 2), (3, 3)]
    rows = table(tmp_path / "out" / "objects.csv")
    assert [(int(row["page"]), float(row["intensity"])) for row in rows] == [
        (page, 4000 * page) for page in (1, 2, 2, 3, 3, 3)
    ]
    assert len(table(tmp_path / "out" / "stack.tif.page-2.areas.csv")) == 2
    assert [one.intensity_range for one in vitrail.analyze_all(path)] == [(0, 13000)] * 3
    with pytest.warns(UserWarning, match="page 1 of 3"):
        assert vitrail.analyze(path).intensity_range == (0, 13000)


def test_a_stack_of_8_bits_and_one_that_is_cut_short(tmp_path):
    path = stack(tmp_path / "stack.tif", [np.full((40, 40), gray, np.uint8) for gray in (10, 90, 200)])
    assert [one.parts()["intensity"].tolist() for one in vitrail.analyze_all(path)] == [[10], [90], [200]]
    with pytest.raises(InputError):
        list(vitrail.analyze_all(path.read_bytes()[:2500]))


@pytest.mark.parametrize(
    ("options", "micrometers"),
    [
        ({"resolution": 20000, "resolution_unit": "cm"}, 0.5),
        ({"resolution": 4, "description": "ImageJ=1.54\nunit=micron\n"}, 0.25),
        ({"description": '<OME><Pixels PhysicalSizeX="120" PhysicalSizeXUnit="nm"/></OME>'}, 0.12),
        ({"description": "Aperio Image|AppMag = 20|MPP = 0.499"}, 0.499),
        ({"dpi": (1200, 1200)}, 25400 / 1200),
        ({"dpi": (72, 72)}, None),
        ({"resolution": 4, "description": "ImageJ=1.54\nunit=pixel\n"}, None),
        ({}, None),
    ],
)
def test_the_pixel_size_comes_from_the_file(options, micrometers):
    content = saved(collage(1, (100, 80)), "TIFF", **options)
    real = vitrail.analyze(content, unit="nm").summary()["real"]
    assert (real and real["real_width"]) == (micrometers and pytest.approx(100_000 * micrometers))
    assert vitrail.analyze(content, pixel_size=2).summary()["real"]["real_width"] == 200


def test_saved_bounds_and_sizes_follow_the_working_size(tmp_path):
    image = Image.new("L", (720, 720), 120)
    for at, side in enumerate((10, 20, 50, 60, 100, 120)):
        image.paste(78 if side < 30 else 20, (115 * at, 115 * at, 115 * at + side, 115 * at + side))
    image.save(path := tmp_path / "squares.png")
    tuned = vitrail.analyze(path, where={"pixels": (400, 2000)})
    tuned.recipe.save(tmp_path / "settings.json")
    assert len(tuned.parts()) == len(vitrail.analyze(path, tmp_path / "settings.json").parts()) == 2
    for flags in ([], ["--full-resolution"]):
        printed = json.loads(run(path, "--settings", tmp_path / "settings.json", *flags, "--json").stdout)
        assert (printed["chosen"], printed["coefficients"]["IA"]) == (2, 5)
    assert vitrail.analyze(path, working_pixels=None, sizes_at=None).coefficients.IA == 7


def test_an_earlier_run_is_replaced_only_on_request(tmp_path):
    collage(1).save(path := tmp_path / "a.png")
    flags = [path, "--write", "csv", "--out", tmp_path / "out"]
    run(*flags)
    earlier = (tmp_path / "out" / "a.png.areas.csv").read_bytes()
    refused = run(*flags, "--where", "pixels=500..")
    assert (refused.exit_code, "--overwrite" in refused.stderr) == (1, True)
    assert (tmp_path / "out" / "a.png.areas.csv").read_bytes() == earlier
    assert run(*flags, "--where", "pixels=500..", "--overwrite").exit_code == 0
    assert (tmp_path / "out" / "a.png.areas.csv").read_bytes() != earlier
