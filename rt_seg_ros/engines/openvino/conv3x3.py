"""Two ways to the same 3x3 convolution with fewer multiplications.

Both compute the result in interleaved parts. `activate` is applied to the parts, where OpenVINO
can fuse it into the convolutions, so that only bytes are shuffled afterwards.
"""

from collections.abc import Callable

import torch
from torch import nn

from rt_seg_ros.engines.openvino.compiled import Node
from rt_seg_ros.engines.openvino.ops import convolve, round_to_bytes
from rt_seg_ros.engines.openvino.runtime import ops

Activate = Callable[[Node], Node]

# Which taps fall on the earlier and on the later small row, for an odd and an even large row.
_DOUBLED_TAPS = torch.tensor([[[1.0, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]])

# Winograd's F(2, 3): four mixes of four neighbouring pixels, and of the kernel's three taps.
_PIXEL_MIXES = torch.tensor([[1.0, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, -1, 0, 1]])
_TAP_MIXES = torch.tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_WINOGRAD_CHANNELS = 256  # with fewer, mixing costs what it saves


def is_plain_3x3(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups
    return geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1)


def convolve_doubled(small: Node, layer: nn.Conv2d, activate: Activate, *, int8: bool) -> Node:
    """`layer` on `small` doubled by repetition, at 4/9 of the cost.

    Of the three rows under the kernel, two are copies of each other, so their taps can be added up
    beforehand; likewise the columns. That leaves a 2x2 kernel for each pixel of a 2x2 block.
    """
    kernels = torch.einsum("yak,xbl,oikl->yxoiab", _DOUBLED_TAPS, _DOUBLED_TAPS, layer.weight)
    bias = None if layer.bias is None else layer.bias.repeat(4)
    blocks = activate(convolve(small, kernels.flatten(0, 2), bias, int8=int8, padding=(1, 1)))
    return ops.slice(
        ops.depth_to_space(blocks, "blocks_first", 2), [1, 1], [-1, -1], [1, 1], [2, 3]
    )


def winograd_pays(layer: nn.Conv2d, width: int) -> bool:
    """It trades multiplications for memory traffic; newer instruction sets multiply faster."""
    wide = min(layer.in_channels, layer.out_channels) >= _WINOGRAD_CHANNELS
    return wide and width % 2 == 0 and torch.backends.cpu.get_cpu_capability() == "AVX2"


def convolve_winograd(features: Node, high: float, layer: nn.Conv2d, activate: Activate) -> Node:
    """`layer` in int8 on `features` between 0 and `high`, at 2/3 of the cost."""
    products = []
    for pixel_mix, tap_mix in zip(_PIXEL_MIXES, _TAP_MIXES, strict=True):
        mixer = pixel_mix.repeat(layer.in_channels, 1, 1, 1)
        mixed = convolve(features, mixer, int8=True, padding=(0, 1), stride=(1, 2))
        is_sum = bool(pixel_mix.sum())  # the one that both results use once, so it takes the bias
        mixed = round_to_bytes(mixed, *((0, 2 * high) if is_sum else (-high, high)))
        kernel, bias = (layer.weight @ tap_mix)[..., None], layer.bias if is_sum else None
        products.append(convolve(mixed, kernel, bias, int8=True, padding=(1, 0)))
    first, second, third, fourth = products
    even, odd = ops.add(ops.add(second, third), first), ops.add(ops.subtract(second, third), fourth)
    # In channels-last memory, joining the channels of the two is interleaving their columns.
    pairs = ops.transpose(ops.concat([activate(even), activate(odd)], 1), [0, 2, 3, 1])
    result = ops.reshape(pairs, [1, *tuple(features.shape)[2:], layer.out_channels], False)
    return ops.transpose(result, [0, 3, 1, 2])
