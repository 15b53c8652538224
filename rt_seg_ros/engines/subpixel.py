"""A 3x3 convolution of a map that was doubled by repetition, at 4/9 of the cost.

Of the three rows under the kernel, two are copies of each other, so their taps can be added up
beforehand; likewise the columns. That leaves four 2x2 kernels on the small map, one for each
position in a 2x2 block of the result.
"""

import torch
from torch import nn

# Which taps fall on the earlier and on the later small row, for an odd and an even large row.
_TAPS = torch.tensor([[[1.0, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]])


def is_plain_3x3(layer: nn.Conv2d) -> bool:
    geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups
    return geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1)


def subpixel_convolution(layer: nn.Conv2d) -> nn.Conv2d:
    """Shuffle its output into 2x2 blocks and cut one pixel off each side to get `layer`'s."""
    kernels = torch.einsum("yak,xbl,oikl->yxoiab", _TAPS, _TAPS, layer.weight).flatten(0, 2)
    result = nn.Conv2d(layer.in_channels, len(kernels), 2, padding=1, bias=False, device="meta")
    result.weight = nn.Parameter(kernels, requires_grad=False)
    if layer.bias is not None:
        result.bias = nn.Parameter(layer.bias.repeat(4), requires_grad=False)
    return result
