"""The engines for an ONNX file, the fastest first."""

from collections.abc import Iterator
from functools import partial

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.choice import Candidate, importing_openvino
from rt_seg_ros.engines.devices import CPU, has_bf16, is_arm, wished_device
from rt_seg_ros.engines.onnx.on_runtime import OnnxEngine, has_cuda_provider, precision_of
from rt_seg_ros.engines.onnx.race import fastest_first
from rt_seg_ros.weights.card import OnnxWeights


def onnx_candidates(
    weights: OnnxWeights, engine: str, device: str, precision: str, threads: int, streams: int
) -> Iterator[Candidate]:
    engines, own = ("auto", "onnxruntime", "openvino", "tensorrt"), precision_of(weights.onnx)
    SettingError.unless_one_of("engine for an ONNX file", engine, engines)
    may_halve = own == "fp32" and engine != "onnxruntime" and has_bf16()
    precisions = [own, "bf16"] if may_halve else [own]
    SettingError.unless_one_of(
        "precision of this ONNX file, except on engine tensorrt,", precision, ("auto", *precisions)
    )
    if engine == "openvino" and own == "int8" and is_arm():
        raise SettingError("OpenVINO has no int8 on ARM; set engine to auto or onnxruntime")
    if engine == "openvino" or precision == "bf16":
        SettingError.unless_one_of("device of openvino", device, ("auto", "cpu"))
        engine, device = "openvino", "cpu"
    on_gpu = (chosen := wished_device(device)) != CPU and has_cuda_provider()
    if on_gpu:
        yield Candidate("ONNX Runtime with CUDA", partial(OnnxEngine, weights, chosen, threads))
    if device not in ("auto", "cpu"):
        if on_gpu:
            return
        raise SettingError(
            f"this ONNX Runtime cannot run on device {device}; set engine to tensorrt, "
            "or replace onnxruntime with onnxruntime-gpu"
        )
    runtime = Candidate("ONNX Runtime on the CPU", partial(OnnxEngine, weights, CPU))
    openvino = [
        Candidate(f"OpenVINO in {each}", partial(_openvino, weights, each, threads, streams))
        for each in (precisions if precision == "auto" else [precision])
    ]
    found = {"auto": [runtime, *openvino], "onnxruntime": [runtime], "openvino": openvino}[engine]
    yield from found if on_gpu or len(found) == 1 else fastest_first(weights, found, threads)


def _openvino(weights: OnnxWeights, precision: str, threads: int, streams: int) -> Engine:
    with importing_openvino():
        from rt_seg_ros.engines.onnx.on_openvino import OpenVinoOnnxEngine
    return OpenVinoOnnxEngine(weights, precision, threads, streams, cached=True)
