"""GFF: Li et al., "Gated Fully Fusion for Semantic Segmentation", AAAI 2020."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models import resnet
from rt_seg_ros.models.blocks import ConvBN, Head, Heads, Network, PyramidPooling, resize

Levels = list[Tensor]  # one map per backbone stage, the finest first


def gated_fully(levels: Levels, gates: Levels) -> Levels:
    """A level takes what the others' gates let out, wherever its own gate marks nothing useful."""
    sent = [gate * level for gate, level in zip(gates, levels, strict=True)]
    return [
        _receive(level, gate, _sum_at(level, sent[:n] + sent[n + 1 :]))
        for n, (level, gate) in enumerate(zip(levels, gates, strict=True))
    ]


def gated_top_down(levels: Levels, gates: Levels) -> Levels:
    fused = [levels[-1]]
    for n in reversed(range(len(levels) - 1)):
        sent = resize(gates[n + 1] * fused[0], like=levels[n])
        fused.insert(0, _receive(levels[n], gates[n], sent))
    return fused


def top_down(levels: Levels, _: Levels) -> Levels:
    fused = [levels[-1]]
    for level in reversed(levels[:-1]):
        fused.insert(0, level + resize(fused[0], like=level))
    return fused


def added(levels: Levels, _: Levels) -> Levels:
    return [_sum_at(level, levels) for level in levels]


def concatenated(levels: Levels, _: Levels) -> Levels:
    return [torch.cat([resize(each, like=level) for each in levels], dim=1) for level in levels]


FUSIONS: dict[str, Callable[[Levels, Levels], Levels]] = {
    "gff": gated_fully,
    "gated_fpn": gated_top_down,
    "fpn": top_down,
    "add": added,
    "concat": concatenated,
}


class DenseFeaturePyramid(nn.ModuleList):
    """Each step reads the context and all fused maps so far, from the coarsest down."""

    def __init__(self, width: int) -> None:
        super().__init__(ConvBN(maps * width, width, 1) for maps in range(2, 6))

    def forward(self, maps: Levels) -> Levels:
        return [maps[0], *(step(torch.cat(maps[: n + 2], dim=1)) for n, step in enumerate(self))]


class GFF(Network):
    """PSPNet whose stages exchange features through gates. The other fusions are its baselines."""

    BACKBONE = resnet.PARTS

    def __init__(
        self,
        classes: int,
        *,
        depth: int = 101,
        form: str = "mmseg",
        output_stride: int = 8,
        width: int = 256,
        fusion: str = "gff",
        dense_pyramid: bool = True,
        auxiliary_heads: bool = False,
    ) -> None:
        super().__init__()
        SettingError.unless_one_of("fusion", fusion, FUSIONS)
        self.backbone = resnet.ResNet(depth, form, resnet.doubling_rates(depth, output_stride))
        widths = self.backbone.widths
        self.context = nn.Sequential(
            PyramidPooling(widths[3], 2 * width), ConvBN(2 * width, width, 1)
        )
        self.laterals = nn.ModuleList(ConvBN(inputs, width, 1) for inputs in widths)
        gated = fusion in ("gff", "gated_fpn")
        self.gates = nn.ModuleList(nn.Conv2d(width, 1, 1) for _ in widths if gated)
        self._fuse = FUSIONS[fusion]
        fused_width = len(widths) * width if fusion == "concat" else width
        self.refine = nn.ModuleList(
            nn.Sequential(ConvBN(fused_width, width, 3), ConvBN(width, width, 3)) for _ in widths
        )
        self.pyramid = DenseFeaturePyramid(width) if dense_pyramid else None
        self.head = nn.Sequential(ConvBN(5 * width, width, 1), nn.Conv2d(width, classes, 1))
        self.auxiliary = Head(widths[2], width, classes) if auxiliary_heads else None

    def forward(self, image: Tensor) -> Tensor:
        return self._decode(self.backbone(image))

    def heads(self, image: Tensor) -> Heads:
        stages = self.backbone(image)
        auxiliary = (self.auxiliary(stages[2]),) if self.auxiliary else ()
        return Heads(self._decode(stages), auxiliary, encoded=(stages[2], stages[3]))

    def _decode(self, stages: Levels) -> Tensor:
        levels = [lateral(stage) for lateral, stage in zip(self.laterals, stages, strict=True)]
        gates = [torch.sigmoid(gate(levels[n])) for n, gate in enumerate(self.gates)]
        fused = self._fuse(levels, gates)
        finest, *coarser = (refine(fused[n]) for n, refine in enumerate(self.refine))
        coarse_first = [self.context(stages[3]), *reversed(coarser)]
        maps = [*(resize(each, like=finest) for each in coarse_first), finest]
        return self.head(torch.cat(self.pyramid(maps) if self.pyramid else maps, dim=1))


def _receive(level: Tensor, gate: Tensor, sent: Tensor) -> Tensor:
    return (1 + gate) * level + (1 - gate) * sent


def _sum_at(level: Tensor, maps: Levels) -> Tensor:
    first, *others = (resize(each, like=level) for each in maps)
    return sum(others, first)
