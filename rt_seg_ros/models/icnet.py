"""ICNet: Zhao et al., "ICNet for Real-Time Semantic Segmentation on High-Resolution Images",
ECCV 2018. The defaults are mmsegmentation's form, which has the published weights.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models import resnet
from rt_seg_ros.models.blocks import ConvBN, Head, Heads, Network, PyramidPooling, resize


class CascadeFeatureFusion(nn.Module):
    def __init__(self, coarse_inputs: int, fine_inputs: int, width: int) -> None:
        super().__init__()
        self.coarse = ConvBN(coarse_inputs, width, 3, dilation=2)
        self.fine = ConvBN(fine_inputs, width, 1)

    def forward(self, coarse: Tensor, fine: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The fused map, and the coarse one after enlarging and after refining."""
        enlarged = resize(coarse, like=fine)
        refined = self.coarse(enlarged)
        return torch.relu(refined + self.fine(fine)), enlarged, refined


class ICNet(Network):
    """`guidance` places the classifiers. The paper has bare ones on the enlarged maps at 1/16, 1/8
    and 1/4; mmsegmentation has 3x3 heads on the refined maps at 1/16 and 1/8, and on the result.
    """

    BACKBONE = resnet.PARTS

    def __init__(
        self,
        classes: int,
        *,
        depth: int = 50,
        form: str = "mmseg",
        width: int = 128,
        pooling_width: int = 512,
        guidance: str = "mmseg",
        auxiliary_heads: bool = False,
    ) -> None:
        super().__init__()
        SettingError.unless_one_of("guidance", guidance, ("mmseg", "paper"))
        self._as_in_paper = guidance == "paper"
        rates = resnet.doubling_rates(depth, output_stride=8)
        if depth == 18:  # mmsegmentation never dilates a basic block's second convolution
            rates = [[1, 1, 2, 1], [2, 1, 4, 1]]
        self.backbone = resnet.ResNet(depth, form, rates)
        self.full_branch = nn.Sequential(
            ConvBN(3, 32, 3, stride=2), ConvBN(32, 32, 3, stride=2), ConvBN(32, 64, 3, stride=2)
        )
        self.half_exit = ConvBN(self.backbone.widths[1], 2 * width, 1)
        self.pooling = PyramidPooling(self.backbone.widths[3], pooling_width)
        self.quarter_exit = ConvBN(pooling_width, 2 * width, 1)
        self.fusion16 = CascadeFeatureFusion(2 * width, 2 * width, width)
        self.fusion8 = CascadeFeatureFusion(width, 64, width)

        def head(enlarged_width: int) -> nn.Module:
            if self._as_in_paper:
                return nn.Conv2d(enlarged_width, classes, 1)
            return Head(width, width, classes)

        self.head = head(width)
        self.auxiliary8 = head(width) if auxiliary_heads else None
        self.auxiliary16 = head(2 * width) if auxiliary_heads else None

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self._cascade(image)[0])

    def heads(self, image: Tensor) -> Heads:
        fused, guided8, guided16 = self._cascade(image)
        guided = [(self.auxiliary8, guided8), (self.auxiliary16, guided16)]
        auxiliary = tuple(head(features) for head, features in guided if head)
        return Heads(self.head(fused), auxiliary, encoded=(guided16,))

    def _cascade(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        backbone = self.backbone
        half = backbone.stage2(backbone.stage1(backbone.stem(_halve(image))))
        quarter = self.pooling(backbone.stage4(backbone.stage3(_halve(half))))
        fused, enlarged16, refined16 = self.fusion16(
            self.quarter_exit(quarter), self.half_exit(half)
        )
        fused, enlarged8, refined8 = self.fusion8(fused, self.full_branch(image))
        if self._as_in_paper:
            size = (2 * fused.shape[2], 2 * fused.shape[3])
            return F.interpolate(fused, size=size, mode="bilinear"), enlarged8, enlarged16
        return fused, refined8, refined16


def _halve(features: Tensor) -> Tensor:
    """Equals bilinear resizing by 0.5, which drops an odd last row or column."""
    return F.avg_pool2d(features, 2)
