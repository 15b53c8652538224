"""Builds an OpenVINO graph straight from a traced network, with no converter or file between."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx, nn
from torch.nn import functional as F

from rt_seg_ros.arrays import Size
from rt_seg_ros.engines.int8 import rounding_points
from rt_seg_ros.engines.openvino_runtime import ops, ov
from rt_seg_ros.engines.subpixel import is_plain_3x3, subpixel_convolution
from rt_seg_ros.errors import EngineError
from rt_seg_ros.weights.card import Int8Ranges, Preprocessing
from rt_seg_ros.weights.native import quantise_kernel

Node = Any  # an OpenVINO operation

# AVX2 sums pairs of products in 16 bits, which full 8-bit kernels would saturate.
_LARGEST_KERNEL_VALUE = 63


def build_model(
    traced: fx.GraphModule, preprocessing: Preprocessing, ranges: Int8Ranges, size: Size
) -> Any:
    """From NHWC uint8 to NHWC logits. The convolutions named in `ranges` run in int8."""
    frame = ops.parameter([1, *size.shape, 3], np.uint8)
    image = ops.transpose(ops.convert(frame, np.float32), [0, 3, 1, 2])
    mean, std = np.array([preprocessing.mean, preprocessing.std], np.float32).reshape(2, 1, 3, 1, 1)
    logits = _Translator(traced, ranges).run(ops.multiply(ops.subtract(image, mean), 1 / std))
    return ov.Model([ops.transpose(logits, [0, 2, 3, 1])], [frame])


class _Translator(fx.Interpreter):
    """Runs the network on OpenVINO operations instead of tensors."""

    def __init__(self, traced: fx.GraphModule, ranges: Int8Ranges) -> None:
        super().__init__(traced, garbage_collect_values=False)
        self.extra_traceback = False
        self._ranges = ranges
        self._rounded = rounding_points(traced.graph, ranges)

    def run_node(self, n: fx.Node) -> Node:
        if convolution := self._convolution_of_doubled_map(n):
            return self._subpixel(convolution, relu=n)
        return self._round(n, super().run_node(n))

    def _round(self, n: fx.Node, result: Node) -> Node:
        return _round_to_bytes(result, *self._rounded[n]) if n in self._rounded else result

    def _convolution_of_doubled_map(self, end: fx.Node) -> fx.Node | None:
        """The middle one, if `end` ends nearest resizing by 2, a 3x3 convolution and ReLU."""
        if not isinstance(self._layer(end), nn.ReLU):
            return None
        convolution = end.all_input_nodes[0]
        layer = self._layer(convolution)
        if not (isinstance(layer, nn.Conv2d) and is_plain_3x3(layer)):
            return None
        resize = convolution.all_input_nodes[0]
        if resize.target is not F.interpolate or resize.kwargs["mode"] != "nearest":
            return None
        small, large = (tuple(self.env[n].shape)[2:] for n in (resize.all_input_nodes[0], resize))
        return convolution if large == (2 * small[0], 2 * small[1]) else None

    def _subpixel(self, convolution: fx.Node, *, relu: fx.Node) -> Node:
        small = self.env[convolution.all_input_nodes[0].all_input_nodes[0]]
        layer = subpixel_convolution(self._layer(convolution))
        blocks = ops.relu(_convolution(small, layer, int8=convolution.target in self._ranges))
        large = ops.depth_to_space(self._round(relu, blocks), "blocks_first", 2)
        return ops.slice(large, [1, 1], [-1, -1], [1, 1], [2, 3])

    def _layer(self, n: fx.Node) -> Any:
        return self.submodules[str(n.target)] if n.op == "call_module" else None

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Node:
        if target not in _FUNCTIONS:
            raise EngineError(f"{target} has no OpenVINO form")
        return _FUNCTIONS[target](*args, **kwargs)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Node:
        layer, (features,) = self.submodules[target], args
        match layer:
            case nn.Conv2d():
                return _convolution(features, layer, int8=target in self._ranges)
            case nn.ReLU():
                return ops.relu(features)
            case nn.Identity():
                return features
            case nn.AvgPool2d():
                stride, padding, kernel = (
                    [value] * 2 for value in (layer.stride, layer.padding, layer.kernel_size)
                )
                return ops.avg_pool(features, stride, padding, padding, kernel, exclude_pad=False)
        raise EngineError(f"{layer} has no OpenVINO form")


def _convolution(features: Node, layer: nn.Conv2d, *, int8: bool) -> Node:
    def constant(values: Tensor) -> Node:
        grouped = values.unflatten(0, (layer.groups, -1)) if layer.groups > 1 else values
        return ops.constant(grouped.contiguous().numpy())

    if int8:
        whole, step = quantise_kernel(layer.weight, largest=_LARGEST_KERNEL_VALUE)
        kernel = ops.multiply(ops.convert(constant(whole), np.float32), constant(step))
    else:
        kernel = constant(layer.weight)
    convolve = ops.group_convolution if layer.groups > 1 else ops.convolution
    result = convolve(features, kernel, layer.stride, layer.padding, layer.padding, layer.dilation)
    return (
        result if layer.bias is None else ops.add(result, layer.bias.numpy().reshape(1, -1, 1, 1))
    )


def _round_to_bytes(features: Node, low: float, high: float) -> Node:
    high = max(high, -low, 1e-6)
    limits = [np.float32(-high * 128 / 127 if low < 0 else 0), np.float32(high)]
    return ops.fake_quantize(features, *limits, *limits, 256)


def _interpolate(features: Node, *, size: tuple[int, int], mode: str, **_: Any) -> Node:
    if mode != "nearest":
        raise EngineError(f"{mode} interpolation has no OpenVINO form")
    return ops.interpolate(
        features,
        np.array(size),
        "nearest",
        "sizes",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
        axes=np.array([2, 3]),
    )


def _average(features: Node, size: int) -> Node:
    if size != 1:
        raise EngineError(f"pooling to {size} bins has no OpenVINO form")
    return ops.reduce_mean(features, np.array([2, 3]), keep_dims=True)


_FUNCTIONS: dict[Any, Callable[..., Node]] = {
    getattr: lambda node, name: tuple(getattr(node, name)),  # `.shape`
    operator.getitem: operator.getitem,
    operator.add: lambda a, b: ops.add(a, np.float32(b) if isinstance(b, int | float) else b),
    operator.mul: ops.multiply,
    torch.cat: lambda parts, dim: ops.concat(list(parts), dim),
    torch.relu: ops.relu,
    torch.sigmoid: ops.sigmoid,
    F.adaptive_avg_pool2d: _average,
    F.interpolate: _interpolate,
}
