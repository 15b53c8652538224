"""DUC-HDC: Wang et al., "Understanding Convolution for Semantic Segmentation", WACV 2018."""

from collections.abc import Sequence

from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models import resnet
from rt_seg_ros.models.blocks import ConvBN, Heads, Network, check_rates
from rt_seg_ros.models.hdc import Rates, dilation_rates


class AtrousPyramid(nn.ModuleList):
    """ASPP: the sum of 3x3 classifiers at several dilation rates."""

    def __init__(self, inputs: int, outputs: int, rates: Sequence[int]) -> None:
        super().__init__(nn.Conv2d(inputs, outputs, 3, 1, rate, rate) for rate in rates)
        for parameter in self.parameters():  # a tap that no crop reaches must stay harmless
            nn.init.normal_(parameter, std=1e-3)

    def forward(self, features: Tensor) -> Tensor:
        first, *others = (branch(features) for branch in self)
        return sum(others, first)


class DUCHDC(Network):
    """A dilated ResNet whose channels are unfolded into one prediction per `cell` x `cell` pixels.

    The `bilinear` and `deconvolution` decoders are the paper's baselines. `width`, which the
    paper lacks, narrows the backbone's output before the pyramid.
    """

    BACKBONE = resnet.PARTS

    def __init__(
        self,
        classes: int,
        *,
        depth: int = 101,
        form: str = "tusimple",
        output_stride: int = 8,
        dilation: str | Rates = "bigger",
        width: int | None = None,
        aspp_rates: Sequence[int] = (6, 12, 18, 24),
        decoder: str = "duc",
        cell: int = 2,
    ) -> None:
        super().__init__()
        SettingError.unless_one_of("decoder", decoder, ("duc", "bilinear", "deconvolution"))
        SettingError.unless_one_of("cell", str(cell), ("1", "2", "4"))
        check_rates("aspp_rates", aspp_rates)
        rates = dilation_rates(dilation, resnet.dilated_counts(depth, output_stride))
        self.backbone = resnet.ResNet(depth, form, rates)
        inputs, factor = self.backbone.widths[3], output_stride // cell
        self.narrow = ConvBN(inputs, width, 1) if width else nn.Identity()
        outputs = classes * factor**2 if decoder == "duc" else classes
        self.aspp = AtrousPyramid(width or inputs, outputs, aspp_rates)
        self.decoder: nn.Module
        if decoder == "duc":
            self.decoder = nn.PixelShuffle(factor)
        elif decoder == "deconvolution":
            self.decoder = nn.ConvTranspose2d(classes, classes, 2 * factor, factor, factor // 2)
        else:
            self.decoder = nn.Upsample(scale_factor=factor, mode="bilinear")
        self._cell = cell

    def forward(self, image: Tensor) -> Tensor:
        return self.heads(image).main

    def heads(self, image: Tensor) -> Heads:
        features = self.backbone(image)[-1]
        logits = self.decoder(self.aspp(self.narrow(features)))
        # The last features can stand for pixels beyond the image.
        rows, columns = ((image.shape[axis] + self._cell - 1) // self._cell for axis in (2, 3))
        return Heads(logits[:, :, :rows, :columns], encoded=(features,))
