"""ResNet: He et al., "Deep Residual Learning for Image Recognition", CVPR 2016."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.blocks import ConvBN

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}  # per stage, by depth

# Code bases differ in the stem. `imagenet` is the paper's, with a 7x7 convolution.
FORMS = ("imagenet", "mmseg", "tusimple")

PARTS = tuple(f"backbone.{part}" for part in ("stem", "stage1", "stage2", "stage3", "stage4"))


class Residual(nn.Module):
    def __init__(self, path: Sequence[ConvBN], stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(*path)
        inputs, outputs = path[0].conv.in_channels, path[-1].conv.out_channels
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1 or inputs != outputs:
            self.shortcut = ConvBN(inputs, outputs, 1, stride=stride, relu=False)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.path(features) + self.shortcut(features))


class ResNet(nn.Module):
    """The last stages trade their stride for dilation, one for each entry of `rates`.

    An entry has a rate for each 3x3 convolution of its stage, as counted by `count_3x3`.
    """

    def __init__(self, depth: int, form: str, rates: Sequence[Sequence[int]] = ()) -> None:
        super().__init__()
        SettingError.unless_one_of("form", form, FORMS)
        self._basic, self._form = depth == 18, form
        counts = count_3x3(depth)
        strided = len(counts) - len(rates)
        all_rates = [*([1] * count for count in counts[:strided]), *rates]
        self.widths = [(64 if self._basic else 256) << index for index in range(4)]

        self.stem = _stem(form)
        inputs = [128 if form == "tusimple" else 64, *self.widths]
        self.stage1, self.stage2, self.stage3, self.stage4 = (
            self._stage(inputs[n], 64 << n, 2 if 0 < n < strided else 1, all_rates[n])
            for n in range(4)
        )
        for layer in self.modules():
            if form == "tusimple" and isinstance(layer, nn.BatchNorm2d):
                layer.eps = 1e-6

    def forward(self, image: Tensor) -> list[Tensor]:
        """The output of each stage."""
        levels = [self.stem(image)]
        for stage in (self.stage1, self.stage2, self.stage3, self.stage4):
            levels.append(stage(levels[-1]))
        return levels[1:]

    def _stage(self, inputs: int, width: int, stride: int, rates: Sequence[int]) -> nn.Sequential:
        stage, per_block = nn.Sequential(), 2 if self._basic else 1
        build_path = self._basic_path if self._basic else self._bottleneck_path
        for start in range(0, len(rates), per_block):
            path = build_path(inputs, width, stride, rates[start : start + per_block])
            stage.append(Residual(path, stride))
            inputs, stride = path[-1].conv.out_channels, 1
        return stage

    def _basic_path(
        self, inputs: int, width: int, stride: int, rates: Sequence[int]
    ) -> list[ConvBN]:
        return [
            ConvBN(inputs, width, 3, stride=stride, dilation=rates[0]),
            ConvBN(width, width, 3, dilation=rates[1], relu=False),
        ]

    def _bottleneck_path(
        self, inputs: int, width: int, stride: int, rates: Sequence[int]
    ) -> list[ConvBN]:
        early, late = (stride, 1) if self._form == "tusimple" else (1, stride)
        return [
            ConvBN(inputs, width, 1, stride=early),
            ConvBN(width, width, 3, stride=late, dilation=rates[0]),
            ConvBN(width, 4 * width, 1, relu=False),
        ]


def count_3x3(depth: int) -> list[int]:
    """The number of 3x3 convolutions in each stage."""
    SettingError.unless_one_of("depth", str(depth), list(map(str, BLOCKS)))
    return [blocks * (2 if depth == 18 else 1) for blocks in BLOCKS[int(depth)]]


def dilated_counts(depth: int, output_stride: int) -> list[int]:
    """`count_3x3` of the stages that must give up their stride for `output_stride`."""
    strided_stages = {"8": 2, "16": 3, "32": 4}
    SettingError.unless_one_of("output_stride", str(output_stride), strided_stages)
    return count_3x3(depth)[strided_stages[str(output_stride)] :]


def doubling_rates(depth: int, output_stride: int) -> list[list[int]]:
    """Each stride that is given up doubles the rate, so every kernel keeps its reach."""
    counts = dilated_counts(depth, output_stride)
    return [[1 << n] + [2 << n] * (count - 1) for n, count in enumerate(counts)]


def _stem(form: str) -> nn.Sequential:
    if form == "imagenet":
        return nn.Sequential(ConvBN(3, 64, 7, stride=2), nn.MaxPool2d(3, 2, padding=1))
    width = 32 if form == "mmseg" else 64
    return nn.Sequential(
        ConvBN(3, width, 3, stride=2),
        ConvBN(width, width, 3),
        ConvBN(width, 2 * width, 3),
        nn.MaxPool2d(3, 2, padding=1, ceil_mode=True) if form == "mmseg" else nn.MaxPool2d(3, 2),
    )
