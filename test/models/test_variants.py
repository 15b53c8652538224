"""What the papers describe beside their main networks."""

import numpy as np
import pytest
import torch

from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
from rt_seg_ros.engines.openvino.runtime import ov
from rt_seg_ros.models import gff
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.models.fcenet import shuffle_channels
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights.card import Card, Weights

SMALL = {"depth": 18, "width": 16}


@pytest.mark.parametrize(
    ("model", "variant", "shape"),
    [
        ("icnet", SMALL | {"guidance": "paper", "pooling_width": 16}, (14, 18)),
        ("duc_hdc", SMALL | {"cell": 1, "aspp_rates": [6, 12, 18, 24, 30, 36]}, (48, 64)),
        ("duc_hdc", SMALL | {"form": "imagenet", "decoder": "bilinear"}, (26, 34)),
        ("duc_hdc", SMALL | {"form": "imagenet", "decoder": "deconvolution"}, (26, 34)),
        ("gff", SMALL | {"fusion": "concat", "dense_pyramid": False}, (14, 18)),
        ("gff", SMALL | {"fusion": "add", "output_stride": 32}, (14, 18)),
        ("gff", SMALL | {"fusion": "fpn", "output_stride": 16}, (14, 18)),
        ("gff", SMALL | {"fusion": "gated_fpn", "output_stride": 32}, (14, 18)),
    ],
)
def test_every_parameter_learns_and_openvino_gives_the_same_logits(
    model, variant, shape, monkeypatch
):
    torch.manual_seed(0)
    network, card = build_network(model, 11, variant), Card(model, CAMVID, Size(68, 52), False)
    network(torch.randn(2, 3, 52, 68)).square().sum().backward()
    assert [name for name, each in network.named_parameters() if each.grad is None] == []

    folded, frame = fold_batch_norm(network), torch.randint(256, (1, 52, 68, 3), dtype=torch.uint8)
    expected = folded(card.preprocessing.normalise(frame.permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
    monkeypatch.delattr("rt_seg_ros.engines.openvino.engine.convert")  # the translator must do it
    graph = OpenVinoEngine(Weights(network, card), "fp32")._model(card.scored_size)
    found = ov.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(frame.numpy())[0]
    assert expected.shape[1:3] == shape
    np.testing.assert_allclose(found, expected, atol=1e-4 * float(expected.abs().max()))


def test_icnet_is_guided_at_the_papers_scales():
    variant = {"depth": 18, "form": "imagenet", "guidance": "paper", "auxiliary_heads": True}
    with torch.device("meta"):
        heads = build_network("icnet", 3, variant).heads(torch.empty(2, 3, 128, 256))
    assert [256 // head.shape[3] for head in (heads.main, *heads.auxiliary)] == [4, 8, 16]


@pytest.mark.parametrize(
    ("fusion", "expected"),
    [
        ("gff", [1.5 * 1 + 0.5 * (10 + 0), 2 * 10, 1 * 100 + (0.5 + 10)]),
        ("gated_fpn", [1.5 * 1 + 0.5 * 20, 2 * 10, 100]),
        ("fpn", [111, 110, 100]),
        ("add", [111, 111, 111]),
    ],
)
def test_fusions_follow_their_equations(fusion, expected):
    def maps(*values):
        return [torch.full((1, 1, 4 >> n, 4 >> n), value) for n, value in enumerate(values)]

    fused = gff.FUSIONS[fusion](maps(1.0, 10.0, 100.0), maps(0.5, 1.0, 0.0))
    torch.testing.assert_close(fused, maps(*map(float, expected)))


def test_channel_shuffle_is_shufflenets():
    features = torch.randn(2, 6, 3, 5)
    assert torch.equal(shuffle_channels(features), torch.channel_shuffle(features, 2))
