"""Small networks and comparisons for the GPU engine's tests."""

import cv2
import numpy as np
import torch
import yaml
from torch import nn

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import head_logits, resize_logits, unsure_share
from rt_seg_ros.models.blocks import ConvBN, Network
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.loading import load_weights
from support import shared

GPU = torch.device("cuda:0")
NETWORKS = ["stdc1", "icnet", "duc_hdc", "gff", "fcenet"]


class TwoLayers(Network):
    def __init__(self):
        super().__init__()
        self.block, self.classifier = ConvBN(3, 8, 3, stride=4), nn.Conv2d(8, 4, 1, bias=False)
        self.classifier.weight.data *= 20

    def forward(self, image):
        return self.classifier(self.block(image))


def tiny_weights(**card):
    """Its class ids are not its channels' numbers."""
    with torch.random.fork_rng([]):
        torch.manual_seed(3)
        network = TwoLayers().eval().requires_grad_(False)
    card = {"align_corners": False} | card
    return Weights(network, Card("stdc1", CITYSCAPES[3:15:3], Size(32, 32), **card))


def onnx_weights(folder, graph, **about):
    import onnx

    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> g {graph}')
    onnx.save(model, folder / "net.onnx")
    about = {"classes": ["a", "b", "c"], "mean": [90.3, 90.6, 90.9], "std": [50, 50, 50]} | about
    (folder / "net.yaml").write_text(yaml.safe_dump({k: v for k, v in about.items() if v}))
    return load_weights(folder / "net.onnx")


def dashcam():
    return open_footage(shared("data/dashcam/highway.mp4"))


def blotches(seed, size):
    """A frame whose mask is unlike that of any other seed."""
    return cv2.resize(np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8), size)


def assert_like_reference(result, weights, rgb, input_size, precision="fp32"):
    agreement, levels = {"fp32": (0.999, 0.3), "fp16": (0.99, 1.5)}[precision]
    logits = head_logits(weights, rgb, input_size)
    best, winners = resize_logits(logits, weights.card, Size.of(rgb))[0].softmax(0).max(0)
    assert (result.mask == weights.card.class_ids[winners.numpy()]).mean() >= agreement
    if result.confidence is not None:
        assert np.abs(result.confidence - 255 * best.numpy()).mean() < levels
    if result.unsure_share is not None:
        one_cell = 1 / logits[0, 0].numel() if precision == "fp16" else 0
        assert abs(result.unsure_share - unsure_share(logits)) <= 1 - agreement + one_cell
