"""ONNX files on OpenVINO, with the normalisation moved into the graph."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.compiled import CompilingEngine, fed_with, normalise
from rt_seg_ros.engines.openvino.runtime import CORE, ops, ov
from rt_seg_ros.weights.card import OnnxWeights


class OpenVinoOnnxEngine(CompilingEngine):
    _weights: OnnxWeights

    def _model(self, size: Size) -> Any:
        network, takes = self._weights.onnx, self._weights.onnx.input
        model, frame = (
            CORE.read_model(network.path),
            ops.parameter([1, *size.shape, 3], np.uint8),
        )
        if network.takes_bytes:
            image = ops.transpose(frame, [0, 3, 1, 2])
        else:
            image = ops.convert(
                normalise(frame, self._weights.card.preprocessing), np.dtype(takes.dtype)
            )
        if takes.bgr:
            image = ops.gather(image, np.array([2, 1, 0]), np.array(1))
        if not takes.channels_first:
            image = ops.transpose(image, [0, 2, 3, 1])
        output = fed_with(image, model.input(takes.name), model.output(network.output.name))
        joined = ov.Model([output], [frame])
        joined.validate_nodes_and_infer_types()  # the sizes are fixed now
        return joined

    def _decoder(self) -> Callable[[Any], Any]:
        return self._weights.onnx.decode
