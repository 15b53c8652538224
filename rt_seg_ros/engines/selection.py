"""Which engines the settings allow, the fastest first. An explicit setting is never given up.

Each engine's module is imported only when it is wanted, so that an ONNX file needs no torch.
"""

import logging
from collections.abc import Iterator
from functools import partial

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.choice import Candidate, importing_openvino
from rt_seg_ros.engines.devices import choose_device, has_bf16, has_vnni, is_arm
from rt_seg_ros.weights.card import HubCard, OnnxWeights, Weights

ENGINES = ("auto", "pytorch", "openvino", "onnxruntime", "tensorrt")
PRECISIONS = ("auto", "fp32", "fp16", "int8", "bf16")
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
    streams: int = 1,
) -> list[Candidate]:
    SettingError.unless_one_of("engine", engine, ENGINES)
    SettingError.unless_one_of("precision", precision, PRECISIONS)
    if isinstance(weights, OnnxWeights) and engine != "tensorrt":
        from rt_seg_ros.engines.onnx.candidates import onnx_candidates

        return list(onnx_candidates(weights, engine, device, precision, threads, streams))
    if engine == "onnxruntime":
        raise SettingError(
            "engine onnxruntime runs only ONNX files; write one with `rt-seg export`, "
            "or set engine to auto"
        )
    if device == "auto" and engine == "tensorrt":
        device = "cuda"
    elif device == "auto" and (engine == "openvino" or precision in ("int8", "bf16")):
        device = "cpu"
    chosen = choose_device(device)
    on_gpu = chosen.type == "cuda"
    engines = ("auto", "pytorch", "tensorrt" if on_gpu else "openvino")
    SettingError.unless_one_of(f"engine on {chosen.type}", engine, engines)
    precisions = ["auto", "fp32", *(["fp16"] if on_gpu else ["int8"] + ["bf16"] * has_bf16())]
    SettingError.unless_one_of(f"precision on {chosen.type}", precision, precisions)
    found = []
    if on_gpu:
        from rt_seg_ros.engines.cuda.candidates import gpu_candidates

        found += gpu_candidates(weights, engine, chosen, precision, wait=wait_for_builds)
    if not on_gpu or (device == "auto" and precision != "fp16"):
        found += _on_cpu(weights, engine, precision, threads, streams, is_first=not on_gpu)
    return found


def _on_cpu(
    weights: Weights, engine: str, precision: str, threads: int, streams: int, *, is_first: bool
) -> Iterator[Candidate]:
    from rt_seg_ros.engines.pytorch import TorchEngine

    if engine == "pytorch":
        SettingError.unless_one_of("precision of pytorch on cpu", precision, ("auto", "fp32"))
    else:
        for each in _openvino_precisions(weights, precision, is_first=is_first):
            build = partial(_openvino, weights, each, threads, streams)
            yield Candidate(f"OpenVINO in {each}", build)
    if engine != "openvino" and precision in ("auto", "fp32"):
        yield Candidate("PyTorch in fp32", partial(TorchEngine, weights))


def _openvino_precisions(weights: Weights, precision: str, *, is_first: bool) -> list[str]:
    card, is_foreign = weights.card, isinstance(weights.card, HubCard)
    if precision == "int8" and is_foreign:
        raise SettingError("a model of transformers has no int8 form; set precision to auto")
    if precision == "int8" and not (card.int8_ranges or card.measures_own_ranges):
        raise SettingError(f"precision is int8, but these weights carry no ranges; {_ADD_RANGES}")
    if precision == "int8" and is_arm():
        raise SettingError(
            "OpenVINO has no int8 on ARM; set precision to auto, or run the file that "
            "`rt-seg export --precision int8` writes"
        )
    if precision != "auto":
        return [precision]
    if is_arm() or is_foreign:
        return ["fp32"]
    if card.measures_own_ranges:  # without VNNI, OpenVINO's matrix products are slower in int8
        return ["int8"] * has_vnni() + ["bf16"] * has_bf16() + ["fp32"]
    if card.int8_ranges:
        return ["int8", "fp32"]
    if is_first:
        log.warning(
            "Running in fp32: these weights carry no int8 ranges. For about twice the speed, %s",
            _ADD_RANGES,
        )
    return ["fp32"]


def _openvino(weights: Weights, precision: str, threads: int, streams: int) -> Engine:
    with importing_openvino():
        from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
    return OpenVinoEngine(weights, precision, threads, streams, cached=True)
