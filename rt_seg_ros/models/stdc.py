"""STDC: Fan et al., "Rethinking BiSeNet For Real-time Semantic Segmentation", CVPR 2021."""

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.blocks import (
    ConvBN,
    Head,
    Heads,
    Network,
    global_average,
    resize,
    resize_nearest,
)

Depths = tuple[int, int, int]


class ShortTermDenseConcat(nn.Module):
    """Four blocks, each narrower and wider-sighted than the last, concatenated."""

    def __init__(self, inputs: int, width: int, *, downsample: bool) -> None:
        super().__init__()
        half, quarter, eighth = width // 2, width // 4, width // 8
        self.blocks = nn.ModuleList(
            [
                ConvBN(inputs, half, 1),
                ConvBN(half, quarter, 3),
                ConvBN(quarter, eighth, 3),
                ConvBN(eighth, eighth, 3),
            ]
        )
        self.downsample: nn.Module = nn.Identity()
        self.skip: nn.Module = nn.Identity()
        if downsample:
            self.downsample = ConvBN(half, half, 3, stride=2, groups=half, relu=False)
            self.skip = nn.AvgPool2d(3, stride=2, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        first = self.blocks[0](features)
        second = self.blocks[1](self.downsample(first))
        third = self.blocks[2](second)
        fourth = self.blocks[3](third)
        return torch.cat([self.skip(first), second, third, fourth], dim=1)


class AttentionRefinement(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.block = ConvBN(inputs, width, 3)
        self.attention = ConvBN(width, width, 1, relu=False)

    def forward(self, features: Tensor) -> Tensor:
        features = self.block(features)
        return features * torch.sigmoid(self.attention(global_average(features)))


class FeatureFusion(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.block = ConvBN(inputs, width, 1)
        self.squeeze = nn.Conv2d(width, width // 4, 1, bias=False)
        self.excite = nn.Conv2d(width // 4, width, 1, bias=False)

    def forward(self, spatial: Tensor, context: Tensor) -> Tensor:
        fused = self.block(torch.cat([spatial, context], dim=1))
        attention = torch.sigmoid(self.excite(torch.relu(self.squeeze(global_average(fused)))))
        return fused * (attention + 1)


class Encoder(Network):
    """`depths` counts the modules per stage. `width` is the stem's; each stage doubles it."""

    BACKBONE = ("stem", "stage8", "stage16", "stage32")

    def __init__(self, depths: Depths, width: int) -> None:
        super().__init__()
        half = width // 2
        self.stem = nn.Sequential(ConvBN(3, half, 3, stride=2), ConvBN(half, width, 3, stride=2))
        self.stage8 = _stage(width, 4 * width, depths[0])
        self.stage16 = _stage(4 * width, 8 * width, depths[1])
        self.stage32 = _stage(8 * width, 16 * width, depths[2])

    def encode(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features8 = self.stage8(self.stem(image))
        features16 = self.stage16(features8)
        return features8, features16, self.stage32(features16)


class STDC(Encoder):
    """The paper's network. The optional heads only serve training."""

    def __init__(
        self, classes: int, depths: Depths, width: int, auxiliary_heads: bool, detail_channels: int
    ) -> None:
        super().__init__(depths, width)
        self.scene = ConvBN(16 * width, 128, 1)
        self.refine32 = AttentionRefinement(16 * width, 128)
        self.refine16 = AttentionRefinement(8 * width, 128)
        self.smooth16 = ConvBN(128, 128, 3)
        self.smooth8 = ConvBN(128, 128, 3)
        self.fusion = FeatureFusion(4 * width + 128, 256)
        self.head = Head(256, 256, classes)
        self.auxiliary8 = Head(128, 64, classes) if auxiliary_heads else None
        self.auxiliary16 = Head(128, 64, classes) if auxiliary_heads else None
        self.detail = Head(4 * width, 64, detail_channels) if detail_channels else None

    def forward(self, image: Tensor) -> Tensor:
        features = self.encode(image)
        return self.head(self.fusion(features[0], self._context(*features)[0]))

    def heads(self, image: Tensor) -> Heads:
        features8, features16, features32 = self.encode(image)
        context8, context16 = self._context(features8, features16, features32)
        auxiliary = [(self.auxiliary8, context8), (self.auxiliary16, context16)]
        return Heads(
            main=self.head(self.fusion(features8, context8)),
            auxiliary=tuple(head(context) for head, context in auxiliary if head),
            detail=self.detail(features8) if self.detail else None,
            encoded=(features16, features32),
        )

    def _context(
        self, features8: Tensor, features16: Tensor, features32: Tensor
    ) -> tuple[Tensor, Tensor]:
        context32 = self.refine32(features32) + self.scene(global_average(features32))
        context16 = self.smooth16(resize_nearest(context32, like=features16))
        merged16 = self.refine16(features16) + context16
        return self.smooth8(resize_nearest(merged16, like=features8)), context16


class LeanSTDC(Encoder):
    """The paper's decoder is half of its work. This one convolves each map before enlarging it."""

    def __init__(self, classes: int, depths: Depths, width: int, decoder_width: int) -> None:
        super().__init__(depths, width)
        self.scene = nn.Conv2d(16 * width, decoder_width, 1)
        self.lateral32 = ConvBN(16 * width, decoder_width, 1)
        self.smooth32 = ConvBN(decoder_width, decoder_width, 3)
        self.lateral16 = ConvBN(8 * width, decoder_width, 1)
        self.smooth16 = ConvBN(decoder_width, decoder_width, 3)
        self.lateral8 = ConvBN(4 * width, decoder_width, 1)
        self.head = Head(decoder_width, decoder_width, classes)

    def forward(self, image: Tensor) -> Tensor:
        return self.heads(image).main

    def heads(self, image: Tensor) -> Heads:
        features8, features16, features32 = self.encode(image)
        merged32 = self.lateral32(features32) + self.scene(global_average(features32))
        merged16 = self.lateral16(features16) + resize(self.smooth32(merged32), like=features16)
        merged8 = self.lateral8(features8) + resize(self.smooth16(merged16), like=features8)
        return Heads(self.head(merged8), encoded=(features16, features32))


def build_stdc(
    classes: int,
    *,
    depths: Depths,
    width: int = 64,
    decoder_width: int = 0,
    auxiliary_heads: bool = False,
    detail_channels: int = 0,
) -> Network:
    """The paper's form, unless a `decoder_width` asks for the lean decoder."""
    if width < 2 or width % 2:
        raise SettingError(f"width is {width}; valid: even numbers from 2")
    if not decoder_width:
        return STDC(classes, depths, width, auxiliary_heads, detail_channels)
    if auxiliary_heads or detail_channels:
        raise SettingError("the lean decoder has no auxiliary or detail heads; drop them")
    return LeanSTDC(classes, depths, width, decoder_width)


def _stage(inputs: int, width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(
        ShortTermDenseConcat(inputs, width, downsample=True),
        *(ShortTermDenseConcat(width, width, downsample=False) for _ in range(depth - 1)),
    )
