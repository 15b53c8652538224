"""A network as ONNX, at one input size, in operators that TensorRT takes."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.onnx.quantising import quantised
from rt_seg_ros.models.blocks import bin_shares, fold_batch_norm
from rt_seg_ros.models.dino import Dino, whole_patches
from rt_seg_ros.weights.card import Int8Ranges, Weights

_OPSET = 17


@dataclass(frozen=True)
class Layout:
    size: Size
    preprocess: bool = False  # takes 1xHxWx3 uint8 RGB, not normalised 1x3xHxW floats
    argmax: bool = False  # gives 1xHxW int32 class ids, not the head's logits
    int8_ranges: Int8Ranges = field(default_factory=dict)  # of the convolutions to quantise


def write_graph(weights: Weights, layout: Layout, path: Path) -> None:
    image = torch.zeros(1, 3, *layout.size.shape)
    image = image.permute(0, 2, 3, 1).byte().contiguous() if layout.preprocess else image
    # The newer exporter's graphs from torch 2.5 and 2.6, as on a Jetson, fail in TensorRT.
    by_tracing: dict[str, Any] = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    deployed = _Deployed(weights, layout).eval()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the trace holds only for this size
            torch.onnx.export(
                deployed,
                (image,),
                str(path),
                input_names=["image"],
                output_names=["mask" if layout.argmax else weights.card.resized],
                opset_version=_OPSET,
                **by_tracing,
            )
    except RuntimeError as error:
        raise EngineError(f"this network has no ONNX form: {one_line(error)[:300]}") from error


class _Deployed(nn.Module):
    def __init__(self, weights: Weights, layout: Layout) -> None:
        super().__init__()
        self._card, self._layout = weights.card, layout
        self._ids = torch.from_numpy(weights.card.class_ids).int()
        network = fold_batch_norm(weights.network)
        if isinstance(network, Dino):  # so that no runtime needs bicubic resizing
            positions = network.backbone.positions
            positions.data = network.backbone.positions_for(*whole_patches(layout.size.shape))
        self.network = quantised(network, layout.int8_ranges) if layout.int8_ranges else network

    def forward(self, image: Tensor) -> Tensor:
        card, layout = self._card, self._layout
        if layout.preprocess:
            image = card.preprocessing.normalise(image.float().permute(0, 3, 1, 2))
        with _InOnnxTerms():
            scores = self.network(image)
        scores = scores.softmax(1) if card.resized == "probabilities" else scores
        if not layout.argmax:
            return scores
        corners = card.align_corners
        scores = F.interpolate(scores, layout.size.shape, mode="bilinear", align_corners=corners)
        winners = scores.argmax(1)
        ids_are_channels = all(each.id == n for n, each in enumerate(card.classes))
        return (
            winners.int() if ids_are_channels else F.embedding(winners, self._ids[:, None])[..., 0]
        )


class _InOnnxTerms(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is F.grid_sample:  # a traced size makes the grid double, which no runtime takes
            return func(args[0].float(), args[1].float(), *args[2:], **kwargs or {})
        if func is not F.adaptive_avg_pool2d or args[1] in (1, (1, 1)):
            return func(*args, **kwargs or {})
        features, bins = args  # ONNX has no pooling into bins that do not divide the map
        sides = [int(side) for side in features.shape[2:]]
        counts = [bins, bins] if isinstance(bins, int) else bins
        rows, columns = (
            bin_shares(n, int(count or n)) for n, count in zip(sides, counts, strict=True)
        )
        return rows @ (features @ columns.T)
