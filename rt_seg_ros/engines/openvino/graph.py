"""Builds an OpenVINO graph straight from a traced network, with no converter or file between."""

from functools import partial
from typing import Any

from torch import fx, nn
from torch.nn import functional as F

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.engines.int8 import rounding_points
from rt_seg_ros.engines.openvino.compiled import Node, normalise
from rt_seg_ros.engines.openvino.conv3x3 import (
    convolve_doubled,
    convolve_winograd,
    is_plain_3x3,
    winograd_pays,
)
from rt_seg_ros.engines.openvino.ops import FUNCTIONS, apply_layer, round_to_bytes
from rt_seg_ros.engines.openvino.runtime import ops
from rt_seg_ros.weights.card import Int8Ranges, Preprocessing


class Translator(fx.Interpreter):
    """Runs the network on OpenVINO operations instead of tensors.

    The convolutions named in `ranges` run in int8.
    """

    def __init__(self, traced: fx.GraphModule, ranges: Int8Ranges) -> None:
        super().__init__(traced, garbage_collect_values=False)
        self.extra_traceback = False
        self._ranges = ranges
        self._rounded = rounding_points(traced.graph, ranges)

    def image(self, frame: Node, preprocessing: Preprocessing) -> Node:
        placeholder = next(iter(self.graph.nodes))
        return normalise(frame, preprocessing, partial(self._round, placeholder))

    def run_node(self, n: fx.Node) -> Node:
        if n.op == "placeholder":
            return super().run_node(n)
        shortcut = self._cheaper_3x3(n) if isinstance(self._layer(n), nn.ReLU) else None
        return self._round(n, super().run_node(n)) if shortcut is None else shortcut

    def _round(self, n: fx.Node, result: Node) -> Node:
        return round_to_bytes(result, *self._rounded[n]) if n in self._rounded else result

    def _cheaper_3x3(self, relu: fx.Node) -> Node:
        """`relu` with the convolution before it, whose plain form is then left unused."""
        convolution = relu.all_input_nodes[0]
        layer = self._layer(convolution)
        if not (isinstance(layer, nn.Conv2d) and is_plain_3x3(layer)):
            return None
        source, int8 = convolution.all_input_nodes[0], convolution.target in self._ranges
        features: Node = self.env[source]
        _, _, height, width = features.shape

        def activate(part: Node) -> Node:
            return self._round(relu, ops.relu(part))

        if source.target is F.interpolate and source.kwargs["mode"] == "nearest":
            small: Node = self.env[source.all_input_nodes[0]]
            if (2 * small.shape[2], 2 * small.shape[3]) == (height, width):
                return convolve_doubled(small, layer, activate, int8=int8)
        low, high = self._rounded.get(source, (-1, 0))
        if int8 and low >= 0 and winograd_pays(layer, width):
            return convolve_winograd(features, high, layer, activate)
        return None

    def _layer(self, n: fx.Node) -> Any:
        return self.submodules[str(n.target)] if n.op == "call_module" else None

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Node:
        if target not in FUNCTIONS:
            raise EngineError(f"{target} has no OpenVINO form")
        return FUNCTIONS[target](*args, **kwargs)

    def call_method(self, target: Any, args: Any, kwargs: Any) -> Node:
        raise EngineError(f"Tensor.{target} has no OpenVINO form")

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Node:
        return apply_layer(self.submodules[target], *args, int8=target in self._ranges)
