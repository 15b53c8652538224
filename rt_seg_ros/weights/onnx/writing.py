"""A network as ONNX, at one input size, in operators that TensorRT takes."""

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.blocks import bin_shares, fold_batch_norm
from rt_seg_ros.models.tracing import trace
from rt_seg_ros.weights.card import Weights

_OPSET = 18


@dataclass(frozen=True)
class Layout:
    size: Size
    preprocess: bool = False  # takes 1xHxWx3 uint8 RGB, not normalised 1x3xHxW floats
    argmax: bool = False  # gives 1xHxW int32 class ids, not the head's logits


def write_graph(weights: Weights, layout: Layout, path: Path) -> None:
    image = torch.zeros(1, 3, *layout.size.shape)
    image = image.permute(0, 2, 3, 1).byte().contiguous() if layout.preprocess else image
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # about torch's own calls
        torch.onnx.export(
            _Deployed(weights, layout).eval(),
            (image,),
            path,
            input_names=["image"],
            output_names=["mask" if layout.argmax else weights.card.resized],
            opset_version=_OPSET,
            dynamo=True,
            external_data=False,
            verbose=False,
        )


class _Deployed(nn.Module):
    def __init__(self, weights: Weights, layout: Layout) -> None:
        super().__init__()
        self._card, self._layout = weights.card, layout
        self.ids = nn.Buffer(torch.from_numpy(weights.card.class_ids).int())
        self.network = trace(fold_batch_norm(weights.network))
        for node in self.network.graph.nodes:
            if node.target is F.adaptive_avg_pool2d and node.args[1] != 1:
                node.target = _average_bins
        self.network.recompile()

    def forward(self, image: Tensor) -> Tensor:
        card, layout = self._card, self._layout
        if layout.preprocess:
            image = card.preprocessing.normalise(image.float().permute(0, 3, 1, 2))
        scores = self.network(image)
        scores = scores.softmax(1) if card.resized == "probabilities" else scores
        if not layout.argmax:
            return scores
        corners = card.align_corners
        scores = F.interpolate(scores, layout.size.shape, mode="bilinear", align_corners=corners)
        winners = scores.argmax(1)
        ids_are_channels = all(each.id == n for n, each in enumerate(card.classes))
        return (
            winners.int() if ids_are_channels else F.embedding(winners, self.ids[:, None])[..., 0]
        )


def _average_bins(features: Tensor, bins: int) -> Tensor:
    """ONNX has no pooling into bins that do not divide the map."""
    rows, columns = (bin_shares(side, bins) for side in features.shape[2:])
    return rows @ (features @ columns.T)
