"""The int8 engine's rounding, as ONNX's QuantizeLinear and DequantizeLinear around each layer."""

from typing import Any

import torch
from torch import Tensor, fx, nn

from rt_seg_ros.engines.int8 import byte_limits, producers, rounding_points
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.tracing import trace
from rt_seg_ros.weights.card import Int8Ranges
from rt_seg_ros.weights.rounding import round_kernel

_LARGEST_BIAS = 2**30  # it is added to sums of 32 bits


def quantised(folded: Network, ranges: Int8Ranges) -> nn.Module:
    """Takes over the layers of `folded`."""
    traced = trace(folded)
    graph = traced.graph
    points = rounding_points(graph, ranges)
    for node in graph.nodes:
        if node.op == "call_module" and node.target in ranges:
            source = node.all_input_nodes[0]
            # ONNX Runtime must see the rounding again after a concatenation, where it is exact.
            points[source] = points[next(iter(producers(source)))]
            step, _ = _step_and_zero(*points[source])
            traced.add_submodule(node.target, _Int8Conv(traced.get_submodule(node.target), step))
    for node, span in points.items():
        _round_after(node, *_step_and_zero(*span))
    traced.recompile()
    return traced


def _step_and_zero(low: float, high: float) -> tuple[float, int]:
    low, high = byte_limits(low, high)
    return (high - low) / 255, round(-255 * low / (high - low))


def _round_after(node: fx.Node, step: float, zero: int) -> None:
    with node.graph.inserting_after(node):
        rounded = node.graph.call_function(
            torch.fake_quantize_per_tensor_affine, (node, step, zero, 0, 255)
        )
    node.replace_all_uses_with(rounded, lambda user: user is not rounded)


class _Int8Conv(nn.Module):
    def __init__(self, layer: Any, input_step: float) -> None:
        super().__init__()
        whole, step = round_kernel(layer.weight)
        bias = torch.zeros(len(whole)) if layer.bias is None else layer.bias.data
        # A dead channel has a tiny step, in which its bias would not fit.
        enough = torch.maximum(step.flatten(), bias.abs() / input_step / _LARGEST_BIAS)
        self._layer, self._steps = layer, (enough, enough * input_step)
        self._kernel = (whole * (step / enough.view_as(step))).round().to(torch.int8)
        self._bias = (bias / self._steps[1]).round().int()

    def forward(self, features: Tensor) -> Tensor:
        kernel, bias = map(_Dequantise.apply, (self._kernel, self._bias), self._steps)
        return self._layer._conv_forward(features, kernel, bias)


class _Dequantise(torch.autograd.Function):
    """Whole numbers times a step for each output channel. The file keeps them whole."""

    @staticmethod
    def forward(_: Any, whole: Tensor, step: Tensor) -> Tensor:
        return whole * step.view(-1, *[1] * (whole.ndim - 1))

    @staticmethod
    def symbolic(graph: Any, whole: Any, step: Any) -> Any:
        floats = whole.type().with_dtype(torch.float32)
        return graph.op("DequantizeLinear", whole, step, axis_i=0).setType(floats)
