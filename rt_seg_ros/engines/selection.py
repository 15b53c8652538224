"""Which engines the settings allow, the fastest first. An explicit setting is never given up."""

import logging
import platform
from collections.abc import Iterator
from functools import partial

from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.choice import Candidate
from rt_seg_ros.engines.cuda.candidates import gpu_candidates
from rt_seg_ros.engines.devices import CPU, choose_device, has_bf16, wished_device
from rt_seg_ros.engines.onnx_race import fastest_first
from rt_seg_ros.engines.pytorch import TorchEngine
from rt_seg_ros.weights.card import OnnxWeights, Weights

ENGINES = ("auto", "pytorch", "openvino", "onnxruntime", "tensorrt")
PRECISIONS = ("auto", "fp32", "fp16", "int8")
_ADD_RANGES = "add them with `rt-seg calibrate MY_BAG --weights WEIGHTS --out fast.safetensors`"

log = logging.getLogger(__name__)


def candidates(
    weights: Weights,
    *,
    engine: str,
    device: str,
    precision: str,
    threads: int,
    wait_for_builds: bool,
) -> list[Candidate]:
    SettingError.unless_one_of("engine", engine, ENGINES)
    SettingError.unless_one_of("precision", precision, PRECISIONS)
    if isinstance(weights, OnnxWeights) and engine != "tensorrt":
        return list(_for_onnx_file(weights, engine, device, precision, threads))
    if engine == "onnxruntime":
        raise SettingError(
            "engine onnxruntime runs only ONNX files; write one with `rt-seg export`, "
            "or set engine to auto"
        )
    if device == "auto" and engine == "tensorrt":
        device = "cuda"
    elif device == "auto" and (engine == "openvino" or precision == "int8"):
        device = "cpu"
    chosen = choose_device(device)
    on_gpu = chosen.type == "cuda"
    engines = ("auto", "pytorch", "tensorrt" if on_gpu else "openvino")
    SettingError.unless_one_of(f"engine on {chosen.type}", engine, engines)
    precisions = ("auto", "fp32", "fp16" if on_gpu else "int8")
    SettingError.unless_one_of(f"precision on {chosen.type}", precision, precisions)
    found = (
        gpu_candidates(weights, engine, chosen, precision, wait=wait_for_builds) if on_gpu else []
    )
    if not on_gpu or (device == "auto" and precision != "fp16"):
        found += _on_cpu(weights, engine, precision, threads, is_first=not on_gpu)
    return found


def _on_cpu(
    weights: Weights, engine: str, precision: str, threads: int, *, is_first: bool
) -> Iterator[Candidate]:
    if engine == "pytorch":
        SettingError.unless_one_of("precision of pytorch on cpu", precision, ("auto", "fp32"))
    else:
        # On ARM, OpenVINO only simulates int8: it is fp32 plus the rounding.
        int8_pays = precision == "auto" and platform.machine() == "x86_64"
        if weights.card.int8_ranges and (precision == "int8" or int8_pays):
            yield Candidate("OpenVINO in int8", partial(_openvino, weights, "int8", threads))
        elif precision == "int8":
            raise SettingError(
                f"precision is int8, but these weights carry no ranges; {_ADD_RANGES}"
            )
        elif int8_pays and is_first:
            log.warning(
                "Running in fp32: these weights carry no int8 ranges. "
                "For about twice the speed, %s",
                _ADD_RANGES,
            )
        if precision != "int8":
            yield Candidate("OpenVINO in fp32", partial(_openvino, weights, "fp32", threads))
    if engine != "openvino" and precision != "int8":
        yield Candidate("PyTorch in fp32", partial(TorchEngine, weights))


def _openvino(weights: Weights, precision: str, threads: int) -> Engine:
    try:
        with importing_optional():
            from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
            from rt_seg_ros.engines.openvino.onnx import OpenVinoOnnxEngine
    except ImportError as error:
        raise EngineError(
            f"openvino cannot be imported ({error}); docs/install.md adds it"
        ) from error
    kind = OpenVinoOnnxEngine if isinstance(weights, OnnxWeights) else OpenVinoEngine
    return kind(weights, precision, threads, cached=True)


def _for_onnx_file(
    weights: OnnxWeights, engine: str, device: str, precision: str, threads: int
) -> Iterator[Candidate]:
    from rt_seg_ros.engines.onnx import OnnxEngine, has_cuda_provider, precision_of

    engines, own = ("auto", "onnxruntime", "openvino", "tensorrt"), precision_of(weights.network)
    SettingError.unless_one_of("engine for an ONNX file", engine, engines)
    SettingError.unless_one_of(
        "precision of this ONNX file, except on engine tensorrt,", precision, ("auto", own)
    )
    if engine == "openvino":
        SettingError.unless_one_of("device of openvino", device, ("auto", "cpu"))
    has_cuda = has_cuda_provider()
    chosen = wished_device("cpu" if engine == "openvino" else device)
    on_gpu = chosen.type == "cuda" and has_cuda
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
    precisions = [own, "bf16"] if (precision, own) == ("auto", "fp32") and has_bf16() else [own]
    openvino = [
        Candidate(f"OpenVINO in {each}", partial(_openvino, weights, each, threads))
        for each in precisions
    ]
    found = {"auto": [runtime, *openvino], "onnxruntime": [runtime], "openvino": openvino}[engine]
    yield from found if on_gpu or len(found) == 1 else fastest_first(weights, found)
