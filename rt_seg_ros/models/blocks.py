"""Pieces that every network shares."""

import copy
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Heads(NamedTuple):
    """Everything a network predicts while it trains, each at its own resolution."""

    main: Tensor
    auxiliary: tuple[Tensor, ...] = ()
    detail: Tensor | None = None


class Network(nn.Module):
    """`forward` maps a normalised NCHW image to logits at the head's own resolution."""

    def heads(self, image: Tensor) -> Heads:
        return Heads(self(image))


class ConvBN(nn.Sequential):
    """Convolution, batch norm and, unless turned off, ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        *,
        stride: int = 1,
        groups: int = 1,
        relu: bool = True,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.bn = nn.BatchNorm2d(outputs)
        if relu:
            self.relu = nn.ReLU(inplace=True)


class Head(nn.Sequential):
    """A 3x3 block and a per-pixel classifier."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.block = ConvBN(inputs, width, 3)
        self.classifier = nn.Conv2d(width, classes, 1)


def global_average(features: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(features, 1)


def resize_nearest(features: Tensor, *, like: Tensor) -> Tensor:
    return F.interpolate(features, size=like.shape[2:], mode="nearest")


def fold_batch_norm(network: Network) -> Network:
    """A copy for inference, with each batch norm merged into the convolution before it."""
    folded = copy.deepcopy(network).eval()
    for block in [each for each in folded.modules() if isinstance(each, ConvBN)]:
        block.conv = fuse_conv_bn_eval(block.conv, block.bn)
        del block.bn
    return folded.requires_grad_(False)
