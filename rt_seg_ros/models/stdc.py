"""STDC: Fan et al., "Rethinking BiSeNet For Real-time Semantic Segmentation", CVPR 2021."""

import torch
from torch import Tensor, nn

from rt_seg_ros.models.blocks import ConvBN, Head, Heads, Network, global_average, resize_nearest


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


class STDC(Network):
    """`depths` counts the modules per stage. The optional heads only serve training."""

    BACKBONE = ("stem", "stage8", "stage16", "stage32")

    def __init__(
        self,
        classes: int,
        *,
        depths: tuple[int, int, int],
        auxiliary_heads: bool = False,
        detail_channels: int = 0,
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(ConvBN(3, 32, 3, stride=2), ConvBN(32, 64, 3, stride=2))
        self.stage8 = _stage(64, 256, depths[0])
        self.stage16 = _stage(256, 512, depths[1])
        self.stage32 = _stage(512, 1024, depths[2])
        self.scene = ConvBN(1024, 128, 1)
        self.refine32 = AttentionRefinement(1024, 128)
        self.refine16 = AttentionRefinement(512, 128)
        self.smooth16 = ConvBN(128, 128, 3)
        self.smooth8 = ConvBN(128, 128, 3)
        self.fusion = FeatureFusion(256 + 128, 256)
        self.head = Head(256, 256, classes)
        self.auxiliary8 = Head(128, 64, classes) if auxiliary_heads else None
        self.auxiliary16 = Head(128, 64, classes) if auxiliary_heads else None
        self.detail = Head(256, 64, detail_channels) if detail_channels else None

    def forward(self, image: Tensor) -> Tensor:
        features8, context8, _ = self._encode(image)
        return self.head(self.fusion(features8, context8))

    def heads(self, image: Tensor) -> Heads:
        features8, context8, context16 = self._encode(image)
        auxiliary = [(self.auxiliary8, context8), (self.auxiliary16, context16)]
        return Heads(
            main=self.head(self.fusion(features8, context8)),
            auxiliary=tuple(head(context) for head, context in auxiliary if head),
            detail=self.detail(features8) if self.detail else None,
        )

    def _encode(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features8 = self.stage8(self.stem(image))
        features16 = self.stage16(features8)
        features32 = self.stage32(features16)
        context32 = self.refine32(features32) + self.scene(global_average(features32))
        context16 = self.smooth16(resize_nearest(context32, like=features16))
        merged16 = self.refine16(features16) + context16
        context8 = self.smooth8(resize_nearest(merged16, like=features8))
        return features8, context8, context16


def _stage(inputs: int, width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(
        ShortTermDenseConcat(inputs, width, downsample=True),
        *(ShortTermDenseConcat(width, width, downsample=False) for _ in range(depth - 1)),
    )
