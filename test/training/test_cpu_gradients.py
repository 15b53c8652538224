import copy

import pytest
import torch
from torch import nn

from rt_seg_ros.training.cpu_gradients import speed_up_gradients


def depthwise(kernel, stride=1, dilation=1, **options):
    padding = tuple(side // 2 * dilation for side in kernel)
    options = {"padding": padding, "groups": 6, "bias": False} | options
    return nn.Conv2d(6, 6, kernel, stride, dilation=dilation, **options)


LAYERS = {
    "prelu": lambda: nn.PReLU(6),
    "plain": lambda: depthwise((3, 3)),
    "strided": lambda: depthwise((3, 3), stride=2),
    "dilated": lambda: depthwise((3, 3), dilation=4),
    "a column that outreaches the map": lambda: depthwise((3, 1), dilation=16),
    "a row": lambda: depthwise((1, 3), dilation=2),
    "unpadded": lambda: depthwise((3, 3), padding=0),
    "with a bias": lambda: depthwise((3, 3), bias=True),
    "in two groups": lambda: depthwise((3, 3), groups=2),
}


@pytest.mark.parametrize("size", [(8, 12), (7, 9)])
@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients_are_torchs_own(name, size):
    torch.manual_seed(0)
    plain = LAYERS[name]()
    nn.init.normal_(plain.weight)
    speed_up_gradients(fast := copy.deepcopy(plain))
    given = torch.randn(2, 6, *size).contiguous(memory_format=torch.channels_last)

    def results(layer):
        features = given.clone().requires_grad_()
        output = layer(features)
        return output, *torch.autograd.grad(output.sin().sum(), [features, layer.weight])

    torch.testing.assert_close(results(fast), results(plain), atol=1e-4, rtol=1e-4)
