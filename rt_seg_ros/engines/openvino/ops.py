"""torch's operations as OpenVINO's."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.engines.int8 import byte_limits
from rt_seg_ros.engines.openvino.compiled import Node
from rt_seg_ros.engines.openvino.runtime import ops
from rt_seg_ros.models.blocks import bin_shares
from rt_seg_ros.models.fcenet import shuffle_channels
from rt_seg_ros.weights.rounding import round_kernel

_RESIZING = {"nearest": ("nearest", "asymmetric"), "bilinear": ("linear_onnx", "half_pixel")}


def convolve(
    features: Node,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    int8: bool,
    padding: Any,
    stride: Any = (1, 1),
    dilation: Any = (1, 1),
) -> Node:
    groups = features.shape[1] // kernel.shape[1]

    def constant(values: Tensor) -> Node:
        grouped = values.unflatten(0, (groups, -1)) if groups > 1 else values
        return ops.constant(grouped.contiguous().numpy())

    if int8:
        whole, step = round_kernel(kernel)
        weights = ops.multiply(ops.convert(constant(whole), np.float32), constant(step))
    else:
        weights = constant(kernel)
    operation = ops.group_convolution if groups > 1 else ops.convolution
    result = operation(features, weights, stride, padding, padding, dilation)
    return result if bias is None else ops.add(result, _per_channel(bias))


def round_to_bytes(features: Node, low: float, high: float) -> Node:
    limits = [np.float32(limit) for limit in byte_limits(low, high)]
    return ops.fake_quantize(features, *limits, *limits, 256)


def apply_layer(layer: Any, features: Node, *, int8: bool) -> Node:
    match layer:
        case nn.Conv2d():
            geometry = {name: getattr(layer, name) for name in ("padding", "stride", "dilation")}
            return convolve(features, layer.weight, layer.bias, int8=int8, **geometry)
        case nn.ConvTranspose2d():
            spread = ops.convolution_backprop_data(
                features, layer.weight.numpy(), layer.stride, None, layer.padding, layer.padding
            )
            return ops.add(spread, _per_channel(layer.bias))
        case nn.BatchNorm2d():
            return _batch_norm(features, layer)
        case nn.ReLU():
            return ops.relu(features)
        case nn.PReLU():
            return ops.prelu(features, _per_channel(layer.weight))
        case nn.Identity():
            return features
        case nn.AvgPool2d():
            return _average_pool(features, layer.kernel_size, layer.stride, layer.padding)
        case nn.MaxPool2d():
            return _max_pool(features, layer)
        case nn.PixelShuffle():
            return ops.depth_to_space(features, "depth_first", layer.upscale_factor)
        case nn.Upsample(scale_factor=float(factor)):
            size = [int(side * factor) for side in tuple(features.shape)[2:]]
            return _interpolate(features, size=size, mode=layer.mode)
    raise EngineError(f"{layer} has no OpenVINO form")


def _per_channel(values: Any) -> Any:
    return values.numpy().reshape(1, -1, 1, 1)


def _batch_norm(features: Node, layer: Any) -> Node:
    scale = layer.weight / (layer.running_var + layer.eps).sqrt()
    shift = layer.bias - layer.running_mean * scale
    return ops.add(ops.multiply(features, _per_channel(scale)), _per_channel(shift))


def _interpolate(features: Node, *, size: Sequence[int], mode: str, **options: Any) -> Node:
    if mode not in _RESIZING or options.get("align_corners"):
        raise EngineError(f"this {mode} interpolation has no OpenVINO form")
    if tuple(size) == tuple(features.shape)[2:]:
        return features
    kind, coordinates = _RESIZING[mode]
    return ops.interpolate(
        features,
        np.array(size),
        kind,
        "sizes",
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor",
        axes=np.array([2, 3]),
    )


def _average_bins(features: Node, bins: int) -> Node:
    if bins == 1:
        return ops.reduce_mean(features, np.array([2, 3]), keep_dims=True)
    rows, columns = (bin_shares(side, bins).numpy() for side in tuple(features.shape)[2:])
    return ops.matmul(rows, ops.matmul(features, columns, False, True), False, False)


def _average_pool(features: Node, kernel: Any, stride: Any = None, padding: Any = 0) -> Node:
    steps, pads = [stride or kernel] * 2, [padding] * 2
    return ops.avg_pool(features, steps, pads, pads, [kernel] * 2, exclude_pad=False)


def _max_pool(features: Node, layer: Any) -> Node:
    after = layer.padding + (layer.stride - 1 if layer.ceil_mode else 0)
    geometry = layer.stride, 1, layer.padding, after, layer.kernel_size
    return ops.max_pool(features, *([value] * 2 for value in geometry)).output(0)


def _index(source: Any, index: Any) -> Any:
    """Into a shape, or a map from its top left corner."""
    if isinstance(source, tuple):
        return source[index]
    if any(not isinstance(part, slice) or part.start for part in index):
        raise EngineError(f"indexing by {index} has no OpenVINO form")
    stops = [part.stop or side for part, side in zip(index, tuple(source.shape), strict=False)]
    return ops.slice(source, [0] * len(stops), stops, [part.step or 1 for part in index])


def _arithmetic(on_numbers: Any, on_maps: Any) -> Callable[[Any, Any], Any]:
    def apply(*operands: Any) -> Any:
        if all(isinstance(each, int | float) for each in operands):  # sizes
            return on_numbers(*operands)
        return on_maps(*(np.float32(x) if isinstance(x, int | float) else x for x in operands))

    return apply


FUNCTIONS: dict[Any, Callable[..., Node]] = {
    getattr: lambda node, name: tuple(getattr(node, name)),  # `.shape`
    operator.getitem: _index,
    operator.add: _arithmetic(operator.add, ops.add),
    operator.sub: _arithmetic(operator.sub, ops.subtract),
    operator.mul: _arithmetic(operator.mul, ops.multiply),
    operator.floordiv: operator.floordiv,
    torch.cat: lambda parts, dim: ops.concat(list(parts), dim),
    torch.relu: ops.relu,
    torch.sigmoid: ops.sigmoid,
    F.adaptive_avg_pool2d: _average_bins,
    F.avg_pool2d: _average_pool,
    F.interpolate: _interpolate,
    shuffle_channels: lambda features: ops.shuffle_channels(features, axis=1, group=2),
}
