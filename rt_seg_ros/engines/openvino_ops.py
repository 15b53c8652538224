"""torch's operations as OpenVINO's."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.engines.openvino_runtime import ops
from rt_seg_ros.errors import EngineError
from rt_seg_ros.weights.native import quantise_kernel

Node = Any  # an OpenVINO operation

# AVX2 sums pairs of products in 16 bits, which full 8-bit kernels would saturate.
_LARGEST_KERNEL_VALUE = 63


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
        whole, step = quantise_kernel(kernel, largest=_LARGEST_KERNEL_VALUE)
        weights = ops.multiply(ops.convert(constant(whole), np.float32), constant(step))
    else:
        weights = constant(kernel)
    operation = ops.group_convolution if groups > 1 else ops.convolution
    result = operation(features, weights, stride, padding, padding, dilation)
    return result if bias is None else ops.add(result, bias.numpy().reshape(1, -1, 1, 1))


def round_to_bytes(features: Node, low: float, high: float) -> Node:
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


FUNCTIONS: dict[Any, Callable[..., Node]] = {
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
