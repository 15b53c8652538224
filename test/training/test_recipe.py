import json
from dataclasses import replace

import pytest

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.recipe import Recipe, read_recipe
from rt_seg_ros.weights.bundled_files import FOLDER
from rt_seg_ros.weights.tensors import read_tensors
from support import ROOT, sky_over_road
from training_support import start_training


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_each_bundled_file_came_from_its_recipe(path):
    meta = read_tensors(path).meta
    stored = json.loads(meta["card"])["provenance"]["recipe"]
    assert read_recipe(path.stem) == filled(Recipe, stored, path)


@pytest.mark.parametrize("model", [each for each in MODELS if each != "dino"])
def test_the_papers_recipes_give_a_loss_that_reaches_every_parameter(model):
    recipe = read_recipe(ROOT / f"config/train_{model}_cityscapes.yaml")
    recipe = replace(recipe, backbone="", batch_size=2, crop_width=48, crop_height=48)
    frame, is_sky = sky_over_road(32)
    frames = LabelledFrames([frame], [is_sky.astype("uint8")], CITYSCAPES[:2])
    trainer, _ = start_training(recipe, frames)
    assert trainer.advance() > 0
    assert all(each.grad is not None for each in trainer.network.parameters())


@pytest.mark.parametrize("name", ["fine_tune", "train_fine_tune", "config/train_fine_tune.yaml"])
def test_our_recipes_are_found_by_name_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_recipe(name) == read_recipe(ROOT / "config/train_fine_tune.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipes_as_people_save_them(tmp_path, encoding):
    (tmp_path / "r.yaml").write_text("learning_rate: 1e-3\r\nsteps: 2e3\r\n", encoding=encoding)
    assert read_recipe(tmp_path / "r.yaml") == Recipe(learning_rate=0.001, steps=2000)


def test_names_that_look_like_numbers_stay_as_typed(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "leave_out: [000123, 20240101_1200, 12]\ndata: [{path: 0001}]\nsteps: 1_000\nseed: 010"
    )
    recipe = read_recipe(tmp_path / "r.yaml")
    assert recipe.leave_out == ["000123", "20240101_1200", "12"]
    assert (recipe.data[0].path, recipe.steps, recipe.seed) == ("0001", 1000, 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no `key: value` lines"),
        ("steps: [", "not valid YAML"),
        ("stepz: 5", "'stepz'; valid values: model"),
        ("steps: 1.5", "steps in .* is 1.5; valid values: whole numbers 1 to"),
        ("learning_rate: 0,01", "learning_rate in .* is '0,01'"),
        ("model: unet", "valid values: stdc1"),
        ("min_scale: 3", "above max_scale"),
        ("optimiser: adam", "valid values: muon, sgd"),
        ("shrink_labels: sure", "valid values: true or false"),
        ("score_scales: [1, 40]", "score_scales in .* is 40"),
        ("frozen_stages: 2", "add backbone or weights"),
        ("data: [{path: a, shares: 2}]", "'shares'; valid values: path, share"),
        ("based_on: r.yaml", "r.yaml is based on itself"),
        ("feature_weight: 1", "add a teacher"),
        ("feature_dropout: 0.3", "only serves the head of dino"),
        ("start_share: 0.3", "set classes to weights"),
        ("score_size: 640", "score_size in .* is '640'"),
        ("based_on: stdc", "recipe stdc is not a file; give one, or a name: adapt, "),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(SettingError, match=cause):
        read_recipe(tmp_path / "r.yaml")
