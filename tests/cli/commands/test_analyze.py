import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from tests.support.shelf import collage, saved

import vitrail
from vitrail_cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, ["analyze", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(saved(collage(1)))
    return tmp_path / "photo.jpg"


def test_json_has_the_coefficients_under_their_names(photo):
    printed = json.loads(run(photo, "--json").stdout)
    assert printed["coefficients"] == vitrail.decompose(photo).coefficients.as_dict()
    assert printed["blur"]["1/K12"] == pytest.approx(1 / printed["coefficients"]["K12"])
    assert f"IA {printed['coefficients']['IA']}" in " ".join(run(photo).stdout.split())


def test_flags_override_the_settings_file(photo, tmp_path):
    (tmp_path / "s.json").write_text('{"grid_step": 4, "pixel_size": 2, "crop": [0, 0, 1, 0.5]}')
    flags = ["--settings", tmp_path / "s.json", "--set", "grid_step=1,2", "--full-resolution", "--unit", "nm"]
    printed = json.loads(run(photo, *flags, "--json").stdout)
    assert (printed["working_width"], printed["working_height"]) == (320, 120)
    assert printed["settings"]["grid_step"] == [1, 2]
    assert (printed["real"]["real_width"], printed["real"]["unit"]) == (640, "nm")


def test_split_and_bounds_reach_the_table_and_the_mask(photo, tmp_path):
    flags = ["--split", 0, "--where", "pixels=3..", "--write", "mask", "--out", tmp_path / "out"]
    printed = json.loads(run(photo, *flags, "--parts", "--json").stdout)
    expected = vitrail.analyze(photo).split(0).where(pixels=(3, None))
    assert printed["parts"] == list(expected) != []
    (mask,) = (tmp_path / "out").iterdir()
    with Image.open(mask) as image:
        assert np.array_equal(np.asarray(image) > 0, expected.mask())


def test_a_bad_file_loses_no_other_and_a_rerun_ignores_its_own_results(photo, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(photo.read_bytes()[:300])
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "more").mkdir()
    collage(2).save(tmp_path / "more" / "photo.jpg")
    for _ in range(2):
        result = run(tmp_path, "--out", tmp_path / "out", "--overwrite", "--json")
        assert result.exit_code == 1
        assert "1 of 3 images" in result.stderr
        assert ["error" in each for each in json.loads(result.stdout)] == [True, False, False]
    with (tmp_path / "out" / "coefficients.csv").open(encoding="utf-8-sig") as file:
        broken, first, _ = csv.DictReader(file)
    assert "breaks off" in broken["error"]
    assert int(first["IA"]) == vitrail.decompose(photo).coefficients.IA
    assert len(list((tmp_path / "out" / "more").iterdir())) == 7


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--where", "size=1..2"], "no 'size'"),
        (["--where", "pixels"], "NAME=LOW..HIGH"),
        (["--set", "area_tolerance=200"], "area_tolerance"),
        (["--crop", "0,0,1"], "crop"),
        (["--write", "csv"], "needs --out"),
        (["--split", "9999"], "no area 9999"),
    ],
)
def test_mistakes_are_named(photo, flags, cause):
    result = run(photo, *flags)
    assert result.exit_code != 0
    assert cause in result.stderr
