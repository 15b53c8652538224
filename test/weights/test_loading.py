import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from rt_seg_ros.core.classes import CITYSCAPES, ROAD_SCENE
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.hashes import weights_hash
from rt_seg_ros.weights.loading import choose_weights, load_weights
from rt_seg_ros.weights.native import save_weights
from support import BUNDLED


def test_float_file_keeps_card_and_tensors(weights, tmp_path):
    save_weights(weights, tmp_path / "w.safetensors")
    loaded = load_weights(tmp_path / "w.safetensors")
    assert loaded.card == weights.card
    assert not loaded.network.training
    torch.testing.assert_close(
        loaded.network.state_dict(), weights.network.state_dict(), atol=0, rtol=0
    )


def test_int8_file_is_within_a_step_and_keeps_each_kernels_sum(weights, tmp_path):
    torch.manual_seed(0)
    kernel = weights.network.head.block.conv.weight.data.normal_()
    kernel *= torch.logspace(-3, 3, len(kernel)).view(-1, 1, 1, 1)
    save_weights(weights, tmp_path / "w.safetensors", int8=True)
    error = load_weights(tmp_path / "w.safetensors").network.head.block.conv.weight - kernel
    step = kernel.abs().amax((1, 2, 3)) / 63
    assert (error.abs().amax((1, 2, 3)) <= step).all()
    assert (error.sum((1, 2, 3)).abs() <= 0.51 * step).all()


def test_bundled_weights_are_small_and_announce_themselves_once(caplog):
    assert choose_weights(None, None).card.classes == ROAD_SCENE
    assert BUNDLED.stat().st_size < 10 * 2**20
    (line,) = caplog.messages
    assert "bundled weights, which are for non-commercial use" in line


@pytest.mark.parametrize(
    ("model", "path", "message"),
    [
        ("stdc2", None, "stdc2 has no bundled weights; set `weights` to cityscapes"),
        ("stdc2", BUNDLED, "hold stdc1, not stdc2; set model to stdc1"),
        ("gff", "fast", "weights fast hold stdc1, not gff; set model to stdc1"),
        ("stdc1", "nowhere.pth", "nowhere.pth is not a file"),
        ("icnet", "citiscapes", r"catalogue name \(one of cityscapes, cityscapes_80k"),
        ("gff", "cityscapes", "gff has none to download"),
    ],
)
def test_impossible_choices_name_a_remedy(model, path, message):
    with pytest.raises(WeightsError, match=message):
        choose_weights(model, path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "cut off, damaged or no checkpoint"),
        (lambda path: path.write_text("<!DOCTYPE html><p>Sign in"), "is a web page"),
        (lambda path: path.write_bytes(BUNDLED.read_bytes()[:99_999]), "cut off or damaged"),
        (lambda path: torch.save([1, 2], path), "holds no network"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "holds no network"),
        (
            lambda path: save_file({}, path, {"card": "{}", "format_version": "5"}),
            "format version 5.*upgrade",
        ),
    ],
)
def test_unusable_files_are_named_in_one_line(write, message, tmp_path):
    write(tmp_path / "mine.pth")
    with pytest.raises(WeightsError, match=rf"mine\.pth.*{message}") as caught:
        load_weights(tmp_path / "mine.pth")
    assert "\n" not in str(caught.value)


SMALL = Card("fcenet", CITYSCAPES[:2], Size(64, 32), False)


def with_card(folder, card, version=4):
    text = card if isinstance(card, str) else json.dumps(card)
    state = build_network("fcenet", 2).state_dict()
    save_file(state, folder / "mine.safetensors", {"card": text, "format_version": str(version)})
    return folder / "mine.safetensors"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_released_formats_open(version, tmp_path):
    stored = asdict(SMALL)
    first = ("model", "classes", "scored_size", "align_corners", "variant", "int8_ranges")
    card = {key: stored[key] for key in first} | {
        "provenance": {"data": "mine", "scores": [1.5, None]},
        "preprocessing": {key: stored["preprocessing"][key] for key in ("mean", "std")},
    }
    if version == 2:
        card["resized"], card["preprocessing"]["align_corners"] = "logits", False
    loaded = load_weights(with_card(tmp_path, card, version)).card
    assert loaded == replace(SMALL, provenance=card["provenance"])


def a_class(**changes):
    return [asdict(CITYSCAPES[0]), asdict(CITYSCAPES[1]) | changes]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": a_class(id=300)}, "class id is 300; valid values: 0 to 254"),
        ({"classes": a_class(id=0)}, "repeated class id is 0"),
        ({"classes": a_class(color=[1, 2])}, "color in .* a list of 3"),
        ({"classes": []}, "two or more"),
        ({"scored_size": [0, 32]}, "scored_size is '0x32'"),
        ({"scored_size": [64, -1]}, "scored_size is '64x-1'"),
        ({"scored_size": "big"}, "scored_size in its card is 'big'"),
        ({"preprocessing": {"std": [1, 0, 1]}}, "three numbers above 0"),
        ({"resized": "labels"}, "resized is 'labels'"),
        ({"unsure_share": 7}, "unsure_share is 7"),
        ({"int8_ranges": {"stem": [2, 1]}}, "the low end first"),
        ({"model": "onnx"}, "model is 'onnx'"),
        ({"variant": {"context_units": 10**7}}, "context_units in variant .* 0 to 128"),
        ({"variant": {"rates": [1] * 999}}, "up to 128 numbers"),
        ({"provenance": {"a": json.loads("[" * 99 + "]" * 99)}}, "nested more than 32 deep"),
        ("[" * 10**5, "nested too deeply"),
        ("[]", "keys with values"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_card_is_refused(changes, message, tmp_path):
    card = changes if isinstance(changes, str) else asdict(SMALL) | changes
    with pytest.raises(WeightsError, match=rf"mine\.safetensors.*{message}"):
        load_weights(with_card(tmp_path, card))


def test_a_card_takes_no_memory_for_weights_that_the_file_lacks(tmp_path):
    def resident_mebibytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) >> 8

    path = with_card(tmp_path, asdict(SMALL) | {"model": "gff", "variant": {"width": 2048}})
    before = resident_mebibytes()
    with pytest.raises(WeightsError, match="no complete gff") as _keeps_the_network:
        load_weights(path)
    assert resident_mebibytes() - before < 200


def test_the_hash_follows_every_tensor_and_the_card(weights):
    before = weights_hash(weights)
    assert weights_hash(load_weights(BUNDLED)) == before
    assert weights_hash(Weights(weights.network, replace(weights.card, resized="labels"))) != before
    list(weights.network.parameters())[-1].data[0] += 1
    assert weights_hash(weights) != before
