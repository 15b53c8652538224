"""Pieces that the networks share."""

import copy
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from rt_seg_ros.core.errors import SettingError


class Heads(NamedTuple):
    """Everything a network predicts while it trains, each at its own resolution."""

    main: Tensor
    auxiliary: tuple[Tensor, ...] = ()
    detail: Tensor | None = None
    encoded: tuple[Tensor, ...] = ()  # the coarsest maps, which can learn a teacher's features


class Network(nn.Module):
    """`forward` maps a normalised NCHW image to logits at the head's own resolution."""

    BACKBONE: ClassVar[tuple[str, ...]] = ()  # the modules that ImageNet weights fill, in order

    @property
    def device(self) -> torch.device:
        return next(self.parameters(), torch.empty(0)).device

    def heads(self, image: Tensor) -> Heads:
        return Heads(self(image))


class ConvBN(nn.Sequential):
    """Convolution, batch norm and, unless turned off, ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int],
        *,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        relu: bool = True,
    ) -> None:
        super().__init__()
        rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (rows // 2 * dilation, columns // 2 * dilation)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, False)
        self.bn = nn.BatchNorm2d(outputs)
        if relu:
            self.relu = nn.ReLU(inplace=True)


class Head(nn.Sequential):
    """A 3x3 block and a per-pixel classifier."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.block = ConvBN(inputs, width, 3)
        self.classifier = nn.Conv2d(width, classes, 1)


class PyramidPooling(nn.Module):
    """PSPNet's context: the map's averages over ever finer bins, merged back into it."""

    BINS = (1, 2, 3, 6)

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(ConvBN(inputs, width, 1) for _ in self.BINS)
        self.merge = ConvBN(len(self.BINS) * width + inputs, width, 3)

    def forward(self, features: Tensor) -> Tensor:
        contexts = [
            resize(branch(F.adaptive_avg_pool2d(features, bins)), like=features)
            for bins, branch in zip(self.BINS, self.branches, strict=True)
        ]
        return self.merge(torch.cat([*contexts, features], dim=1))


def check_rates(name: str, rates: Sequence[int]) -> None:
    if not rates or not all(isinstance(rate, int) and rate > 0 for rate in rates):
        raise SettingError(f"{name} is {rates}; valid: a list of whole numbers from 1")


def global_average(features: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(features, 1)


def bin_shares(length: int, bins: int) -> Tensor:
    """Adaptive averaging along one axis as a bins x length matrix, for runtimes without it."""
    spans = [(n * length // bins, -(-(n + 1) * length // bins)) for n in range(bins)]
    return torch.tensor([[(a <= x < b) / (b - a) for x in range(length)] for a, b in spans])


def resize(features: Tensor, *, like: Tensor) -> Tensor:
    return F.interpolate(features, size=like.shape[2:], mode="bilinear")


def resize_nearest(features: Tensor, *, like: Tensor) -> Tensor:
    return F.interpolate(features, size=like.shape[2:], mode="nearest")


def fold_batch_norm(network: Network) -> Network:
    """A copy for inference, with each batch norm merged into the convolution before it."""
    folded = copy.deepcopy(network).eval()
    for block in [each for each in folded.modules() if isinstance(each, ConvBN)]:
        block.conv = fuse_conv_bn_eval(block.conv, block.bn)
        del block.bn
    return folded.requires_grad_(False)
