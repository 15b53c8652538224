"""Writes the files with which the other contenders run the same network."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2

from rt_seg_ros.benchmark.contenders import (
    Baseline,
    CompiledPyTorch,
    Contender,
    OnnxRuntimeGraph,
    OnnxRuntimeInt8,
    OpenVinoGraph,
    OpenVinoInt8,
    PlainPyTorch,
)
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights

_CALIBRATION_FRAMES = 4  # they change the rivals' rounding, but not their time

log = logging.getLogger(__name__)


def write_baselines(
    weights: Weights,
    frames: Sequence[Rgb],
    input_size: Size,
    device: str,
    threads: int,
    folder: Path,
) -> dict[type[Contender], Baseline]:
    card, file = weights.card, folder / "plain.safetensors"
    save_weights(weights.without_training_heads(), file)
    mean, std = card.preprocessing.mean, card.preprocessing.std
    plain = Baseline(file, input_size, mean, std, device, threads)
    if device != "cpu":
        return {PlainPyTorch: plain, CompiledPyTorch: plain}
    if missing := [name for name in ("onnx", "onnxruntime", "openvino") if not find_spec(name)]:
        log.warning("Leaving out the deployed graphs; install %s for them", ", ".join(missing))
        return {PlainPyTorch: plain}
    from rt_seg_ros.engines.onnx.writing import Layout, write_graph

    channels = tuple(replace(each, id=n) for n, each in enumerate(card.classes))  # saves a look-up
    graph = plain._replace(file=folder / "deployed.onnx")
    deployed = Weights(weights.network, replace(card, classes=channels))
    write_graph(deployed, Layout(input_size, argmax=True), graph.file)

    baselines = {PlainPyTorch: plain, OnnxRuntimeGraph: graph, OpenVinoGraph: graph}
    spread = frames[:: -(-len(frames) // _CALIBRATION_FRAMES)]
    images = [cv2.resize(rgb, input_size) for rgb in spread]
    for kind, quantise in ((OnnxRuntimeInt8, _for_onnx_runtime), (OpenVinoInt8, _for_openvino)):
        try:
            baselines[kind] = graph._replace(file=quantise(graph, images, card.model == "dino"))
        except ModuleNotFoundError as error:
            log.warning("Leaving out %s; pip install %s for it", kind.name, error.name)
        except Exception as error:  # another library's failure must not cost our figures
            log.warning("Leaving out %s: %s", kind.name, one_line(error))
    return baselines


def _for_onnx_runtime(graph: Baseline, images: list[Rgb], is_transformer: bool) -> Path:
    """As its manual advises: fixed ranges for convolutions, and each frame's own for attention."""
    from rt_seg_ros.weights.onnx.runtime import ort  # noqa: F401 (turns its telemetry off)

    from onnxruntime import quantization  # isort: skip

    inputs = ({"image": graph.normalised(image)} for image in images)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Any:
            return next(inputs, None)

    file, unsigned = graph.file.with_name("int8.onnx"), quantization.QuantType.QUInt8
    logging.disable(logging.WARNING)  # it advises the root logger, and has none of its own
    try:
        if is_transformer:
            quantization.quantize_dynamic(graph.file, file, ["MatMul"], per_channel=True)
        else:
            quantization.quantize_static(
                graph.file, file, Reader(), per_channel=True, activation_type=unsigned
            )
    finally:
        logging.disable(logging.NOTSET)
    return file


def _for_openvino(graph: Baseline, images: list[Rgb], is_transformer: bool) -> Path:
    from rt_seg_ros.engines.openvino.runtime import ov  # turns NNCF's telemetry off too

    import nncf  # isort: skip

    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(sys.stderr):  # its progress bars
        model = nncf.quantize(
            OpenVinoGraph.read(graph),
            nncf.Dataset([image[None] for image in images]),
            subset_size=len(images),
            model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
        )
    ov.save_model(model, file := graph.file.with_name("int8.xml"), compress_to_fp16=False)
    return file
