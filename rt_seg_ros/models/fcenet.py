"""FCENet: Kong, Feng and Hu (Hefei University of Technology), a feature context encoder for
real-time semantic segmentation. docs/networks.md lists what the paper leaves open.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn

from rt_seg_ros.models.blocks import ConvBN, Heads, Network, check_rates, global_average


class Unit(ConvBN):
    """Convolution, batch norm and PReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: Any, **options: int) -> None:
        super().__init__(inputs, outputs, kernel, **options, relu=False)
        self.prelu = nn.PReLU(outputs)


class Downsampling(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = ConvBN(inputs, outputs - inputs, 3, stride=2, relu=False)
        self.pool = nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(inputs))
        self.prelu = nn.PReLU(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.prelu(torch.cat([self.conv(features), self.pool(features)], dim=1))


class AsymmetricBottleneck(nn.Module):
    """Two branches of 3x1 and 1x3 depthwise convolutions: one looks near, the other around."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        half = width // 2
        self.reduce = Unit(width, half, 1)
        self.local, self.surround = (
            nn.Sequential(
                Unit(half, half, (3, 1), groups=half, dilation=rate),
                Unit(half, half, (1, 3), groups=half, dilation=rate),
            )
            for rate in (1, dilation)
        )

    def forward(self, features: Tensor) -> Tensor:
        reduced = self.reduce(features)
        branches = torch.cat([self.local(reduced), self.surround(reduced)], dim=1)
        return shuffle_channels(features + branches)


class ChannelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(width, width // 4, 1)
        self.excite = nn.Conv2d(width // 4, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return torch.sigmoid(self.excite(torch.relu(self.squeeze(global_average(features)))))


class ContextUnit(nn.Module):
    """The paper's processing unit: global context weighs the surround, which weighs the local."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.reduce = Unit(width, half, 1)
        self.surround = nn.Conv2d(half, half, 3, padding=4, dilation=4, groups=half, bias=False)
        self.local = nn.Conv2d(half, half, 3, padding=1, groups=half, bias=False)
        self.weigh_surround, self.weigh_local = ChannelAttention(half), ChannelAttention(half)
        self.activate = nn.Sequential(nn.BatchNorm2d(width), nn.PReLU(width))

    def forward(self, features: Tensor) -> Tensor:
        reduced = self.reduce(features)
        surround = self.surround(reduced) * self.weigh_surround(reduced)
        local = self.local(reduced) * self.weigh_local(surround)
        return features + self.activate(torch.cat([local, surround], dim=1))


class FCENet(Network):
    """`rates` has the dilation of each bottleneck at 1/8 scale."""

    def __init__(
        self,
        classes: int,
        *,
        rates: Sequence[int] = (4, 4, 8, 8, 16, 16),
        context_units: int = 3,
    ) -> None:
        super().__init__()
        check_rates("rates", rates)
        self.stem = nn.Sequential(
            Downsampling(3, 32), Unit(32, 32, 3), Unit(32, 32, 3), Downsampling(32, 64)
        )
        self.stage4 = nn.Sequential(*(AsymmetricBottleneck(64, 2) for _ in range(3)))
        self.downsample = Downsampling(128, 256)
        self.stage8 = nn.Sequential(*(AsymmetricBottleneck(256, rate) for rate in rates))
        self.activate = nn.Sequential(nn.BatchNorm2d(256), nn.PReLU(256))
        self.context = nn.Sequential(*(ContextUnit(256) for _ in range(context_units)))
        self.classifier = nn.Conv2d(256, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        return self.heads(image).main

    def heads(self, image: Tensor) -> Heads:
        features4 = self.stem(image)
        features8 = self.downsample(torch.cat([features4, self.stage4(features4)], dim=1))
        features8 = self.activate(features8 + self.stage8(features8))
        return Heads(self.classifier(self.context(features8)), encoded=(features8,))


@fx.wrap  # one operation in a trace
def shuffle_channels(features: Tensor) -> Tensor:
    """Interleaves the two halves. Working on the last axis keeps channels-last memory as it is."""
    halves = features.permute(0, 2, 3, 1).chunk(2, dim=3)
    return torch.stack(halves, dim=4).flatten(3).permute(0, 3, 1, 2)
