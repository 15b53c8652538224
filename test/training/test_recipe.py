import pytest

from rt_seg_ros.errors import SettingError
from rt_seg_ros.training.recipe import Recipe, read_recipe
from support import ROOT


def test_the_bundled_weights_came_from_the_bundled_recipe(weights):
    recipe = read_recipe(ROOT / "config/train_stdc1_camvid.yaml")
    assert recipe == Recipe(**weights.card.provenance["recipe"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipes_as_people_save_them(tmp_path, encoding):
    (tmp_path / "r.yaml").write_text("learning_rate: 1e-3\r\nsteps: 2e3\r\n", encoding=encoding)
    assert read_recipe(tmp_path / "r.yaml") == Recipe(learning_rate=0.001, steps=2000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no `key: value` lines"),
        ("steps: [", "not valid YAML"),
        ("stepz: 5", "'stepz'; valid values: model"),
        ("steps: 1.5", "steps in .* is 1.5; valid: whole numbers 1 to"),
        ("learning_rate: 0,01", "learning_rate in .* is '0,01'"),
        ("model: unet", "valid values: stdc1"),
        ("min_scale: 3", "above max_scale"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(SettingError, match=cause):
        read_recipe(tmp_path / "r.yaml")
