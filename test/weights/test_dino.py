"""A dino file holds a head, and names its backbone."""

import json
import shutil
from dataclasses import asdict

import pytest
import torch
from safetensors.torch import load_file, save_file

from rt_seg_ros.core.classes import CAMVID, CITYSCAPES
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights import dino_backbone, hub
from rt_seg_ros.weights.adapting import adapted
from rt_seg_ros.weights.card import Backbone, Card
from rt_seg_ros.weights.dino_backbone import fresh_dino, is_bare_dino, is_on_disk
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights, load_weights
from rt_seg_ros.weights.native import save_weights
from support import run_verb

IMAGE = torch.randn(1, 3, 42, 70, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    transformers = pytest.importorskip("transformers")
    config = transformers.Dinov2Config(
        patch_size=14, hidden_size=16, num_hidden_layers=4, num_attention_heads=2
    )
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "dino")
    return tmp_path / "dino"


@pytest.fixture
def saved(folder):
    weights = fresh_dino(str(folder), CAMVID)
    save_weights(weights, folder.parent / "head.safetensors")
    return weights, folder.parent / "head.safetensors"


def test_a_file_holds_only_the_head_and_opens_whole(saved):
    weights, path = saved
    assert all(key.startswith("head.") for key in load_file(path))
    loaded = choose_weights("dino", path)
    assert loaded.card == weights.card
    assert loaded.card.variant["heads"] == 2
    assert torch.equal(loaded.without_training_heads().network(IMAGE), weights.network(IMAGE))


@pytest.mark.parametrize("gated", [False, True], ids=["usual", "giant"])
def test_the_features_are_those_of_transformers(gated, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 14}
    config = transformers.Dinov2Config(
        **sizes, image_size=42, use_swiglu_ffn=gated, initializer_range=0.3
    )
    (model := transformers.Dinov2Model(config).eval()).save_pretrained(tmp_path)
    image = IMAGE[..., :42]
    ours = fresh_dino(str(tmp_path), CAMVID).network.backbone(image)[0, 16:].flatten(1).T
    torch.testing.assert_close(ours, model(image).last_hidden_state[0, 1:], atol=1e-4, rtol=1e-4)


def test_other_classes_keep_the_backbone_and_the_known_classes(saved):
    weights, _ = saved
    refitted = adapted(weights, CITYSCAPES, {})
    assert refitted.card.backbone == weights.card.backbone
    ours, theirs = refitted.network(IMAGE)[0, 10], weights.network(IMAGE)[0, 7]  # sky
    torch.testing.assert_close(ours, theirs)


def test_a_teachers_file_of_version_1_is_a_dino(saved, folder):
    weights, path = saved
    card = {"backbone": str(folder), "classes": list(map(asdict, CAMVID)), "provenance": {"a": 1}}
    about = {"format_version": "1", "teacher": json.dumps(card)}
    save_file(weights.network.head.state_dict(), path, about)
    loaded = choose_weights(None, path)
    assert (loaded.card.model, loaded.card.classes) == ("dino", CAMVID)
    assert loaded.card.provenance == {"a": 1}
    assert torch.equal(loaded.network(IMAGE), weights.network(IMAGE))


def test_another_backbone_under_the_same_name_is_refused(saved, folder):
    state = load_file(folder / "model.safetensors")
    save_file({key: each + 1 for key, each in state.items()}, folder / "model.safetensors")
    with pytest.raises(WeightsError, match=r"not the .*dino that the head was fitted to"):
        load_weights(saved[1])


def test_a_copy_of_the_backbone_is_found_by_its_hash(saved, folder):
    weights, path = saved
    copy = shutil.move(folder / "model.safetensors", folder.parent / "copy.safetensors")
    assert not is_on_disk(weights.card.backbone)
    with pytest.raises(WeightsError, match=r"no DINOv2 at .*rt-seg models --backbone FILE"):
        load_weights(path)
    assert run_verb("models", f"--backbone={copy}") == 0
    assert is_on_disk(weights.card.backbone)
    assert torch.equal(load_weights(path).network(IMAGE), weights.network(IMAGE))


def test_only_a_dinov2_without_a_head_is_bare(saved, folder):
    bare = [folder, folder / "model.safetensors", "facebook/dinov2-base"]
    assert all(is_bare_dino(str(each)) for each in bare)
    assert not any(is_bare_dino(str(each)) for each in (saved[1], folder.parent, "bundled", "fast"))


def test_the_bundled_head_opens_without_a_network_once_downloaded(monkeypatch):
    try:
        path, _ = dino_backbone.backbone_file(Backbone(dino_backbone.DEFAULT_BACKBONE))
    except WeightsError as error:
        pytest.skip(f"needs DINOv2 from the Hugging Face hub: {error}")
    monkeypatch.setattr(hub._client(), "hf_hub_download", None)
    assert is_on_disk()
    assert choose_weights(None, "dino").card == choose_weights("dino", path).card


@pytest.mark.parametrize(
    ("frame", "fixed", "expected"),
    [
        ((1280, 720), None, (728, 406)),
        ((480, 360), None, (476, 350)),
        ((1280, 720), (518, None), (518, 294)),
        ((1, 1), None, (42, 42)),
    ],
)
def test_input_sizes_are_whole_patches(frame, fixed, expected):
    card = Card("dino", CAMVID, dino_backbone.DEFAULT_SIZE, False)
    assert InputSizes(card, fixed)(Size(*frame)) == expected
