"""Fine-tuning's and the ImageNet backbones' starting points."""

import re

import pytest
import torch

from parity_support import published_state, saved
from rt_seg_ros.core.classes import CAMVID, SegmentClass
from rt_seg_ros.core.errors import RtSegError, SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights.adapting import adapted
from rt_seg_ros.weights.backbones import load_backbone
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.loading import load_model

IMAGE = torch.randn(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))
DUC = {"depth": 18, "width": 16, "output_stride": 32}


def untrained(model, variant):
    card = Card(model, CAMVID, Size(96, 64), False, variant, int8_ranges={"stem": (0, 1)})
    return Weights(build_network(model, 11, variant).eval(), card)


@pytest.mark.parametrize(("model", "variant"), [("stdc1", {"decoder_width": 8}), ("duc_hdc", DUC)])
def test_classes_of_the_same_name_keep_their_logits(model, variant):
    weights = untrained(model, variant)
    classes = (SegmentClass(0, "cone", (1, 2, 3)), CAMVID[7], CAMVID[0])
    new = adapted(weights, classes, {})
    assert (new.card.classes, new.card.int8_ranges) == (classes, {})
    torch.testing.assert_close(new.network(IMAGE)[:, 1:], weights.network(IMAGE)[:, [7, 0]])


def test_training_heads_can_be_added_but_the_network_cannot_change():
    weights = untrained("stdc1", {})
    new = adapted(weights, CAMVID, {"auxiliary_heads": True})
    assert len(new.network.heads(IMAGE).auxiliary) == 2
    assert torch.equal(new.network(IMAGE), weights.network(IMAGE))
    with pytest.raises(SettingError, match=r"changes stage8\.2"):
        adapted(weights, CAMVID, {"depths": [4, 5, 3]})


@pytest.mark.parametrize(
    ("fixture", "prefix", "model", "variant"),
    [
        ("mmseg_stdc1", "backbone.backbone.", "stdc1", {}),
        ("official_stdc2", "cp.backbone.", "stdc2", {}),
        ("mmseg_icnet_r18", "backbone.backbone.", "icnet", {"depth": 18}),
    ],
)
def test_an_imagenet_backbone_computes_what_it_did(fixture, prefix, model, variant, tmp_path):
    state = published_state(fixture)
    backbone = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    network = build_network(model, 2, variant).eval()
    load_backbone(network, str(saved({"state_dict": backbone}, tmp_path / "imagenet.pth")))
    whole, ours, theirs = load_model(saved(state, tmp_path / "whole.pth")), IMAGE, IMAGE
    for part in network.BACKBONE:
        ours, theirs = network.get_submodule(part)(ours), whole.get_submodule(part)(theirs)
    torch.testing.assert_close(ours, theirs, atol=1e-4 * theirs.abs().max().item(), rtol=0)


@pytest.mark.parametrize(
    ("model", "source", "message"),
    [
        ("fcenet", "other.pth", "has no ImageNet backbone"),
        ("stdc1", "other.pth", "does not fit"),
        ("stdc1", "resnet18", "such as timm/resnet18.a1_in1k"),
    ],
)
def test_a_backbone_that_does_not_fit_is_refused(model, source, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved({"conv1.weight": torch.ones(64, 3, 7, 7)}, tmp_path / "other.pth")
    with pytest.raises(RtSegError, match=re.escape(message)):
        load_backbone(build_network(model, 2), source)
