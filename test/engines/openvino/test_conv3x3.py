import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from rt_seg_ros.engines.openvino.conv3x3 import convolve_doubled, convolve_winograd
from rt_seg_ros.engines.openvino.ops import round_to_bytes
from rt_seg_ros.engines.openvino.runtime import CORE, ops, ov


def run(build, features):
    source = ops.parameter(features.shape, np.float32)
    model = ov.Model([build(source)], [source])
    compiled = CORE.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return compiled(features.numpy())[0]


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Conv2d(32, 24, 3, padding=1).requires_grad_(False)


@pytest.mark.parametrize("size", [(1, 1), (5, 8)])
def test_convolving_the_small_map_equals_convolving_the_doubled_one(layer, size):
    small = torch.randn(1, 32, *size)
    result = run(lambda x: convolve_doubled(x, layer, ops.relu, int8=False), small)
    np.testing.assert_allclose(
        result, layer(F.interpolate(small, scale_factor=2)).relu(), atol=1e-5
    )


@pytest.mark.parametrize("size", [(1, 2), (5, 8)])
def test_winograd_equals_the_convolution_but_for_rounding(layer, size):
    features = torch.rand(1, 32, *size)
    result = run(lambda x: convolve_winograd(round_to_bytes(x, 0, 1), 1, layer, ops.relu), features)
    np.testing.assert_allclose(result, layer(features).relu(), atol=0.02)
