"""Depthwise convolutions and average pooling as one Triton kernel each.

On channels-last maps, PyTorch's and cuDNN's own take several times as long.
"""

import math
from typing import Any

import torch
from torch import Tensor, fx, nn

from rt_seg_ros.engines.cuda import kernels
from rt_seg_ros.engines.cuda.fusion import Outputs, layer_of

PIXELS, LANES = 32, 64  # what one program does: so many pixels by so many channels


class Depthwise(nn.Module):
    """A convolution that keeps the map's size but for its stride, with its bias and a PReLU."""

    taps: Tensor
    bias: Tensor
    slope: Tensor

    def __init__(self, conv: Any, slope: Tensor | None) -> None:
        super().__init__()
        self._shape, self._stride, self._dilation = conv.kernel_size, conv.stride, conv.dilation
        ones = torch.ones(conv.groups)
        self.register_buffer("taps", conv.weight.detach().flatten(1).T.contiguous())
        self.register_buffer("bias", 0 * ones if conv.bias is None else conv.bias.detach())
        self.register_buffer("slope", ones if slope is None else ones * slope.detach())

    def forward(self, features: Tensor) -> Tensor:
        _, channels, *sides = features.shape
        rows, columns = (math.ceil(n / by) for n, by in zip(sides, self._stride, strict=True))
        result = features.new_empty((1, rows, columns, channels))
        kernels.depthwise[(math.ceil(rows * columns / PIXELS), math.ceil(channels / LANES))](
            features.permute(0, 2, 3, 1).contiguous(),
            result,
            self.taps,
            self.bias,
            self.slope,
            *sides,
            rows,
            columns,
            channels,
            *self._shape,
            *self._stride,
            *self._dilation,
            PIXELS,
            LANES,
        )
        return result.permute(0, 3, 1, 2)


def fuse_depthwise(traced: fx.GraphModule, outputs: Outputs) -> None:
    for node, output in outputs.items():
        if conv := _as_depthwise(layer_of(traced, node), output):
            after = [layer_of(traced, user) for user in node.users]
            prelu = after[0] if len(after) == 1 and isinstance(after[0], nn.PReLU) else None
            traced.add_submodule(
                name := f"fused_{node.name}", Depthwise(conv, prelu.weight if prelu else None)
            )
            node.target = name
            for user in list(node.users) if prelu else ():
                user.replace_all_uses_with(node)
                traced.graph.erase_node(user)
    traced.recompile()


def _as_depthwise(layer: nn.Module | None, output: Tensor) -> nn.Conv2d | None:
    if isinstance(layer, nn.AvgPool2d) and layer.count_include_pad and not layer.ceil_mode:
        pool, channels = layer, output.shape[1]
        layer = nn.Conv2d(
            channels, channels, pool.kernel_size, pool.stride, pool.padding, 1, channels, False
        )
        nn.init.constant_(layer.weight, 1 / math.prod(layer.kernel_size))
    if not isinstance(layer, nn.Conv2d):
        return None
    spans = [(n - 1) * by / 2 for n, by in zip(layer.kernel_size, layer.dilation, strict=True)]
    is_depthwise = 1 < layer.groups == layer.in_channels == layer.out_channels
    return layer if is_depthwise and spans == list(layer.padding) else None
