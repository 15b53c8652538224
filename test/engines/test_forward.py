import sys

import numpy as np
import pytest
import torch
from torch import nn

from rt_seg_ros.engines.forward import fast_forward
from rt_seg_ros.weights.card import Preprocessing


@pytest.mark.parametrize("has_openvino", [True, False])
def test_any_module_gives_its_raw_output_at_each_size(has_openvino, monkeypatch, caplog):
    if not has_openvino:
        monkeypatch.setitem(sys.modules, "rt_seg_ros.engines.openvino.converted", None)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 5, 4, 4), nn.GroupNorm(1, 5), nn.GELU())
    forward = fast_forward(module, Preprocessing(), torch.device("cpu"))
    for shape in [(32, 48, 3), (16, 20, 3)]:
        rgb = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        image = Preprocessing().normalise(torch.from_numpy(rgb)[None].permute(0, 3, 1, 2))
        expected = module(image)[0].permute(1, 2, 0).detach().numpy()
        found = forward(rgb)
        forward(rgb[::-1])  # a later frame leaves it alone
        np.testing.assert_allclose(found, expected, atol=0.05)
    assert ("Using PyTorch" in caplog.text) != has_openvino
