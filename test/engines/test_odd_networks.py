"""Networks that our translator, OpenVINO's converter or a CUDA graph cannot take."""

import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from cuda_stand_in import simulated_gpu
from cuda_support import TwoLayers, assert_like_reference, blotches, tiny_weights
from rt_seg_ros import Segmenter
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Weights
from support import run_verb

INPUT = Size(48, 32)
ODDITIES = {
    "scale factor": lambda x: F.interpolate(x, scale_factor=2.0),
    "layer": nn.Sequential(nn.GroupNorm(2, 4), nn.Softsign()),
    "view": lambda x: x.view(1, -1).view(x.shape),
    "branch on a size": lambda x: x if x.shape[2] > 99 else -x,
    "pooling to a pair": lambda x: F.adaptive_avg_pool2d(x, (4, 6)),
}


def run_with(oddity, monkeypatch, **settings):
    class Odd(TwoLayers):
        def forward(self, image):
            return self.oddity(super().forward(image))

    plain = tiny_weights()
    (network := Odd().eval()).load_state_dict(plain.network.state_dict())
    network.oddity, weights = oddity, Weights(network, plain.card)
    monkeypatch.setattr("rt_seg_ros.segmenter.choose_weights", lambda *_, **__: weights)
    with Segmenter(input_size=INPUT, **settings) as segmenter:
        frame = blotches(1, INPUT)
        result = segmenter(frame, confidence=True)
        assert_like_reference(result, weights, frame, INPUT, segmenter.engine.precision)
        return segmenter.engine


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """These networks differ only in code, which the cache does not see."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.parametrize("name", ODDITIES)
def test_openvinos_converter_takes_what_the_translator_cannot(name, monkeypatch):
    assert run_with(ODDITIES[name], monkeypatch, device="cpu").name == "OpenVINO on the CPU"


@pytest.mark.parametrize(
    "oddity",
    [
        lambda x: torch.from_numpy(np.flip(x.numpy(), 1).copy()),  # a trace keeps a constant
        lambda x: torch.special.bessel_j0(x.view(1, -1)).view(x.shape),
    ],
)
def test_pytorch_takes_what_the_converter_cannot(oddity, monkeypatch, caplog):
    assert run_with(oddity, monkeypatch, device="cpu").name == "PyTorch on the CPU"
    assert "Not using OpenVINO in fp32" in caplog.text


@pytest.mark.parametrize("name", ODDITIES)
def test_a_gpu_takes_them_too(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with simulated_gpu():
        engine = run_with(ODDITIES[name], monkeypatch)
    assert (engine.device.type, engine.precision) == ("cuda", "fp16")


@pytest.mark.parametrize("kind", ["Segformer", "Mask2Former"])
def test_models_of_transformers_run_on_openvino_in_onnx_and_on_a_gpu(kind, tmp_path, monkeypatch):
    from hub_support import small_model

    small_model(kind, tmp_path / kind)
    settings = {"weights": tmp_path / kind, "input_size": (96, 64), "precision": "fp32"}
    assert Segmenter(**settings, device="cpu").engine.name == "OpenVINO on the CPU"
    export = "export", "--weights", tmp_path / kind, "--input-size=96x64"
    assert run_verb(*export, "--out", tmp_path / "net.onnx") == 0
    if kind == "Segformer":
        monkeypatch.setitem(sys.modules, "triton", None)
        with simulated_gpu():
            assert Segmenter(**settings).engine.device.type == "cuda"
