"""Any PyTorch module, through OpenVINO's own converter."""

import warnings
from typing import Any

import torch
from torch import nn

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.compiled import Node, fed_with, frame_model, normalise
from rt_seg_ros.engines.openvino.runtime import ov
from rt_seg_ros.weights.card import Preprocessing


def convert(
    module: nn.Module, preprocessing: Preprocessing, size: Size, *, softmax: bool = False
) -> Any:
    """From NHWC uint8 to the module's output as NHWC."""
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder  # after `runtime`

    image = torch.zeros(1, 3, *size.shape)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # that the trace holds only for this size
            # `ov.convert_model` does the same, but silences the whole process's log meanwhile.
            decoder = TorchScriptPythonDecoder(module, example_input=image)
            front_end = ov.frontend.FrontEndManager().load_by_framework("pytorch")
            model = front_end.convert(front_end.load(decoder))
    except Exception as error:  # those of the module, the tracer and the converter share no base
        raise EngineError(f"its converter fails: {one_line(error)[:300]}") from error

    def network(frame: Node) -> Node:
        return fed_with(normalise(frame, preprocessing), model.input(), model.output())

    return frame_model(size, network, softmax=softmax)
