"""torch's gradient of a strided depthwise convolution is very slow on a CPU.

Convolving every pixel and dropping most gives the same through its fast path.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def speed_up_depthwise(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride != (1, 1):
            layer.forward = partial(_dense_then_sliced, layer)  # type: ignore[method-assign]


def _dense_then_sliced(layer: Any, features: Tensor) -> Tensor:
    dense = F.conv2d(
        features, layer.weight, layer.bias, 1, layer.padding, layer.dilation, layer.groups
    )
    sliced = dense[..., :: layer.stride[0], :: layer.stride[1]]
    return sliced.contiguous(memory_format=torch.channels_last)
