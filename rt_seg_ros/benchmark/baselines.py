"""Writes the files with which the other contenders run the same network."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from rt_seg_ros.benchmark.contenders import (
    Baseline,
    CompiledPyTorch,
    Contender,
    OnnxRuntimeGraph,
    OpenVinoGraph,
    PlainPyTorch,
)
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights

log = logging.getLogger(__name__)


def write_baselines(
    weights: Weights, input_size: Size, device: str, threads: int, folder: Path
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
    return {PlainPyTorch: plain, OnnxRuntimeGraph: graph, OpenVinoGraph: graph}
