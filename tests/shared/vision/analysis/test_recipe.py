import pytest
from tests.support.shelf import collage, saved

import vitrail
from vitrail.errors import InputError
from vitrail.vision.analysis.recipe import Recipe


def test_a_saved_file_gives_the_same_recipe(tmp_path):
    recipe = Recipe.of(grid_step=2, working_pixels=None, crop=(0, 0, 1, 0.9), pixel_size=0.25, unit="Å")
    recipe.save(tmp_path / "settings.json")
    assert Recipe.load(tmp_path / "settings.json") == recipe


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_may_be_partial_and_saved_by_any_editor(encoding):
    assert Recipe.parse('\r\n{"unit": "µm", "grid_step": 3}'.encode(encoding)) == Recipe(grid_step=(3, 3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a settings file"),
        (b"\x89PNG\xff", "not a settings file"),
        (b"[" * 50_000, "not a settings file"),
        (b" " * 100_000, "at most 64 kB"),
        (b"[1]", "one JSON object"),
        (b'{"grid": 2}', "no setting 'grid'.*grid_step"),
        (b'{"cls": 2}', "no setting 'cls'"),
        (b'{"crop": [0.5, 0, 0.2, 1]}', "crop.*in that order"),
        (b'{"pixel_size": NaN}', "pixel_size"),
        (b'{"pixel_size": 0}', "pixel_size"),
        (b'{"unit": "=A1"}', "unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    (tmp_path / "mine.json").write_bytes(content)
    with pytest.raises(InputError, match=f"mine.json: .*{cause}"):
        Recipe.load(tmp_path / "mine.json")


def test_the_defaults_give_the_coefficients_that_indexing_stores():
    image = saved(collage(1, (900, 700)))
    assert vitrail.analyze(image).coefficients == vitrail.describe(image).coefficients
