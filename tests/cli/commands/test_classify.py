import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from tests.support.stack import wait_for

import vitrail
from vitrail.vision.analysis.recipe import Recipe
from vitrail_cli.main import main


def tiles(seed, side):
    cells = np.random.default_rng([side, seed]).integers(0, 240, (side, side, 3), np.uint8)
    return Image.fromarray(cells).resize((160, 160), Image.Resampling.NEAREST)


@pytest.fixture
def folder(tmp_path):
    for name, side in [("coarse", 3), ("fine", 16)]:
        for place, seeds in [(name, range(4)), ("unsorted", [9])]:
            (tmp_path / "all" / place).mkdir(parents=True, exist_ok=True)
            for seed in seeds:
                tiles(seed, side).save(tmp_path / "all" / place / f"{name}-{seed}.png")
    return tmp_path / "all"


def run(*arguments, server=None, code=0):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), env={"VITRAIL_SERVER": server}, catch_exceptions=False
    )
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def test_a_folder_is_ranked_cut_and_ruled(folder):
    rows = run("classify", folder, "--classes", 2, "--rule", "busy:ia=50..,M=..900", "--json")["rows"]
    found = [("fine-" in row["path"], row["label"], len(row["classes"])) for row in rows]
    assert found == [(True, "1", 1)] * 5 + [(False, "2", 0)] * 5
    assert "coarse-" in run("classify", folder, "--sort", "m", "--descending", "--limit", 1)


def test_a_settings_file_decides_the_coefficients(folder, tmp_path):
    recipe = Recipe(crop=(0, 0, 1, 0.5), grid_step=2)
    recipe.save(tmp_path / "settings.json")
    for row in run("classify", folder, "--settings", tmp_path / "settings.json", "--json")["rows"]:
        assert row["coefficients"] == vitrail.analyze(row["path"], recipe).coefficients.as_dict()


def test_folder_names_teach_the_unsorted_images(folder):
    answer = run("classify", folder / "unsorted", "--examples", folder, "--json")
    assert [(row["classes"][0]["name"], row["classes"][0]["example"]) for row in answer["rows"]] == [
        ("fine", False),
        ("coarse", False),
    ]
    assert (answer["accuracy"], answer["tested"]) == (1, 8)


def test_the_saved_page_shows_every_image_and_keeps_names_as_text(folder, tmp_path):
    tiles(0, 5).save(folder / "<b>.png")
    run("classify", folder, "--html", tmp_path / "table.html")
    page = (tmp_path / "table.html").read_text()
    assert (page.count("data:image/jpeg"), page.count("&lt;b&gt;.png")) == (11, 1)


def test_a_broken_file_is_named_and_the_rest_still_classified(folder):
    (folder / "cut.png").write_bytes((folder / "fine" / "fine-0.png").read_bytes()[:90])
    answer = run("classify", folder, "--json", code=1)
    assert (len(answer["rows"]), list(answer["failed"])) == (10, [str(folder / "cut.png")])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--rule", "a:IA=5"], "not a range"),
        (["--rule", "a:IA=9..1"], "lower end"),
        (["--split", "7"], "from 1 to 5"),
        (["--collection", "x"], "not both"),
    ],
)
def test_wrong_options_are_explained(folder, arguments, words):
    assert words in run("classify", folder, *arguments, code=2)


def test_a_collection_is_classified_from_adding_to_deleting(system, folder, tmp_path):
    def cli(*arguments):
        return run(*arguments, server=system.url)

    def counts():
        return {one["name"]: one["images"] for one in cli("classes", "list", "--json")["classes"]}

    cli("add", folder, "--wait")
    there, here = cli("classify", "--collection", "default", "--json"), run("classify", folder, "--json")
    assert there["classes"] == here["classes"]
    assert "100.0% on 8" in cli("classes", "teach", "--column", "folder", "--ignore", "unsorted")
    assert "5 of 10" in cli("classes", "rule", "busy", "IA=50..", "--dry-run")
    assert "IA=50.." in cli("classes", "rule", "busy", "IA=50..")
    assert "replaces its ranges" in cli("classes", "rule", "Busy", "IA=50..")
    cli("classes", "keep", "2", "kept", "--classes", "2")
    cli("classes", "rename", "kept", "plain")

    tiles(20, 16).save(tmp_path / "new.png")
    cli("add", tmp_path / "new.png", "--wait")
    wait_for(lambda: counts() == {"busy": 6, "coarse": 5, "fine": 6, "plain": 5})
    assert "new.png" in cli("classes", "images", "fine", "--least-sure", "--limit", 2)
    assert len(cli("search", tmp_path / "new.png", "--class", "coarse", "--json")["results"]) == 5

    cli("classes", "delete", "busy", "--yes")
    cli("delete", "--collection", "default", "--yes")
    for table in ("classes", "class_members", "classified_images", "classifiers", "ranking_arrays"):
        assert system.sql(f"SELECT 1 FROM {table}") == []
