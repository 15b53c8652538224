"""Wraps a network's ONNX graph so that it takes a frame's bytes and gives a mask's.

`frame` is HxWx3 uint8. `mask` is HxW uint8, and `tally` is as in `Result`. Unless the network
gives only labels, `scores` is 1xCxHxW at the head's size, for the confidence.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper, version_converter

from rt_seg_ros.core.classes import UNSURE_BELOW
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.onnx.writing import Layout, write_graph
from rt_seg_ros.weights.card import Card, OnnxWeights, Weights
from rt_seg_ros.weights.onnx import runtime  # noqa: F401  # first, as it turns telemetry off
from rt_seg_ros.weights.onnx.tensors import OnnxInput, OnnxOutput

_OPSET, _IR_VERSION = 18, 8
_INNER = "network/"
_FLOAT, _BYTE, _INT = TensorProto.FLOAT, TensorProto.UINT8, TensorProto.INT32


def network_graph(weights: Weights, input_size: Size) -> onnx.ModelProto:
    if isinstance(weights, OnnxWeights):
        return onnx.load(weights.onnx.path)
    with tempfile.TemporaryDirectory() as folder:
        write_graph(weights, Layout(input_size), path := Path(folder, "network.onnx"))
        return onnx.load(path)


def frame_graph(
    network: onnx.ModelProto, weights: Weights, job: Job, precision: str
) -> onnx.ModelProto:
    """Its types are explicit, which is the only way that TensorRT 10 and 11 share."""
    card, model = weights.card, _fit_for_tensorrt(network, precision)
    takes = OnnxInput("image", "float32", channels_first=True, bgr=False, fixed_size=None)
    gives = OnnxOutput(card.resized, card.resized, class_axis=1)
    if isinstance(weights, OnnxWeights):
        takes, gives = weights.onnx.input, weights.onnx.output
    inner = model.graph
    (input_type,) = (
        each.type.tensor_type.elem_type for each in inner.input if each.name == _INNER + takes.name
    )

    graph = _Graph(TensorProto.FLOAT16 if precision == "fp16" else _FLOAT)
    image = _image(graph, card, takes, job.input_size)
    graph.op("Cast", image, to=input_type, out=_INNER + takes.name)
    graph.nodes.extend(inner.node)
    graph.constants.extend(inner.initializer)
    output = _INNER + gives.name
    if isinstance(weights, OnnxWeights):
        output = _as_nchw(graph, output, weights, job.input_size)
    if isinstance(weights, OnnxWeights) and gives.gives == "labels":
        outputs = _enlarge_labels(graph, output, weights, job.frame_size)
    else:
        outputs = _finish_scores(graph, output, card, job.frame_size)

    frame = helper.make_tensor_value_info("frame", _BYTE, (*job.frame_size.shape, 3))
    model.graph.CopyFrom(helper.make_graph(graph.nodes, "frame", [frame], outputs, graph.constants))
    return model


class _Graph:
    def __init__(self, float_type: int) -> None:
        self.float_type = float_type
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Any, out: str = "", **attributes: Any) -> str:
        """An input is a tensor's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        out = out or f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [out], out, **attributes))
        return out

    def floats(self, values: Any) -> Any:
        return np.array(values, helper.tensor_dtype_to_np_dtype(self.float_type))

    def resize(self, maps: str, channels: int, size: Size, *, corners: bool) -> str:
        how = "align_corners" if corners else "half_pixel"
        shape = [1, channels, *size.shape]
        return self.op(
            "Resize", maps, "", "", shape, mode="linear", coordinate_transformation_mode=how
        )

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _fit_for_tensorrt(network: onnx.ModelProto, precision: str) -> onnx.ModelProto:
    """A copy with prefixed names and no bytes, which TensorRT allows only at a graph's ends."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    (opset,) = {each.version for each in network.opset_import if each.domain in ("", "ai.onnx")}
    if opset < _OPSET:
        network = version_converter.convert_version(network, _OPSET)
    model = compose.add_prefix(network, _INNER)
    model.ir_version = max(model.ir_version, _IR_VERSION)
    del model.graph.value_info[:]
    for end in (*model.graph.input, *model.graph.output):
        if end.type.tensor_type.elem_type == _BYTE:
            end.type.tensor_type.elem_type = _FLOAT
    for node in model.graph.node:
        for attribute in node.attribute if node.op_type == "Cast" else ():
            if (attribute.name, attribute.i) == ("to", _BYTE):
                attribute.i = _FLOAT
    return convert_float_to_float16(model) if precision == "fp16" else model


def _image(graph: _Graph, card: Card, takes: OnnxInput, size: Size) -> str:
    preprocessing = card.preprocessing
    image = graph.op("Unsqueeze", graph.op("Cast", "frame", to=graph.float_type), [0])
    image = graph.op("Transpose", image, perm=[0, 3, 1, 2])
    image = graph.resize(image, 3, size, corners=preprocessing.align_corners)
    mean, std = graph.floats([preprocessing.mean, preprocessing.std]).reshape(2, 1, 3, 1, 1)
    image = graph.op("Div", graph.op("Sub", image, mean), std)
    if takes.dtype == "uint8":
        image = graph.op("Round", image)
    if takes.bgr:
        image = graph.op("Gather", image, [2, 1, 0], axis=1)
    return image if takes.channels_first else graph.op("Transpose", image, perm=[0, 2, 3, 1])


def _as_nchw(graph: _Graph, output: str, weights: OnnxWeights, size: Size) -> str:
    """As `OnnxNetwork.decode` reads somebody else's output."""
    network, gives = weights.onnx, weights.onnx.output
    trial = network.graph.run(network.input, gives.name, np.zeros((*size.shape, 3)))
    output = graph.op("Cast", output, to=graph.float_type)
    if gives.class_axis is not None:
        output = graph.op("Reshape", output, [1, *trial.shape[-3:]])
        is_last = gives.class_axis == trial.ndim - 1
        return graph.op("Transpose", output, perm=[0, 3, 1, 2]) if is_last else output
    single = graph.op("Reshape", output, [1, 1, *trial.squeeze().shape])
    if gives.gives == "labels":
        return single
    factors, offsets = ([0, 1], [0, 0]) if gives.gives == "logits" else ([-1, 1], [1, 0])
    factors, offsets = graph.floats([factors, offsets]).reshape(2, 1, 2, 1, 1)
    return graph.op("Add", graph.op("Mul", single, factors), offsets)


def _finish_scores(graph: _Graph, scores: str, card: Card, size: Size) -> list[Any]:
    ids = card.class_ids.astype(np.float32)
    scores = graph.op("Cast", scores, to=graph.float_type)
    resized = graph.resize(scores, len(ids), size, corners=card.align_corners)
    mask = graph.op("Gather", ids, graph.op("ArgMax", resized, axis=1))

    exact = graph.op("Cast", scores, to=_FLOAT, out="scores")
    probabilities = graph.op("Softmax", exact, axis=1) if card.resized == "logits" else exact
    unsure = graph.op("Less", graph.op("ReduceMax", probabilities, [1]), np.float32(UNSURE_BELOW))
    share = graph.op("ReduceMean", graph.op("Cast", unsure, to=_FLOAT))
    finite = graph.op("Less", graph.op("Abs", exact), np.finfo(np.float32).max)
    outputs = _outputs(graph, mask, size, share, valid=finite)
    return [*outputs, helper.make_tensor_value_info("scores", _FLOAT, None)]


def _enlarge_labels(graph: _Graph, labels: str, weights: OnnxWeights, size: Size) -> list[Any]:
    label_set, values = weights.onnx.label_set, np.arange(256, dtype=np.uint8)
    known = np.isin(values, list(label_set.meanings))
    table = np.pad(np.where(known, label_set.class_ids(values), -1.0), 1, constant_values=-1)
    labels = graph.op("Clip", labels, graph.floats(-1), graph.floats(256))
    index = graph.op("Cast", graph.op("Add", labels, graph.floats(1)), to=_INT)
    ids = graph.op("Gather", table.astype(np.float32), index)
    how = {"coordinate_transformation_mode": "half_pixel", "nearest_mode": "round_prefer_ceil"}
    mask = graph.op("Resize", ids, "", "", [1, 1, *size.shape], mode="nearest", **how)  # type: ignore[arg-type]
    valid = graph.op("Greater", ids, np.float32(-1))
    return _outputs(graph, mask, size, np.zeros((1, 1, 1, 1), np.float32), valid=valid)


def _outputs(graph: _Graph, mask: str, size: Size, share: Any, *, valid: str) -> list[Any]:
    graph.op("Cast", graph.op("Reshape", mask, size.shape), to=_BYTE, out="mask")
    all_valid = graph.op("ReduceMin", graph.op("Cast", valid, to=_FLOAT))
    is_void = graph.op("Less", all_valid, np.float32(1))
    graph.op("Reshape", graph.op("Where", is_void, np.float32(-1), share), [1], out="tally")
    return [
        helper.make_tensor_value_info("mask", _BYTE, size.shape),
        helper.make_tensor_value_info("tally", _FLOAT, [1]),
    ]
