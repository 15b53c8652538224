"""Starts the fastest engine that agrees with the reference."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from rt_seg_ros.core.errors import EngineError, SettingError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.cpu import TorchEngine
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.devices import choose_device
from rt_seg_ros.engines.reference import check_engine
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import ONNX, Weights

PRECISIONS = ("auto", "fp32", "fp16", "int8")
Candidates = Iterator[tuple[str, Callable[[], Engine]]]

log = logging.getLogger(__name__)


def start_engine(
    weights: Weights,
    device: str,
    precision: str,
    input_size_for: Callable[[Size], Size],
    threads: int = 0,
) -> Engine:
    frame = RenderedDrive().frame(0)
    failure = ""
    for label, build in _candidates(weights, device, precision, threads):
        if failure:
            log.warning("Not using %s", failure)
        try:
            engine = build()
            check_engine(engine, weights, frame, input_size_for(Size.of(frame)))
        except (EngineError, RuntimeError) as error:  # torch and OpenVINO raise the latter
            failure = f"{label}: {one_line(error)}"
        else:
            return engine
    raise EngineError(f"no engine passed its self-check; the last was {failure}")


def _candidates(weights: Weights, device: str, precision: str, threads: int) -> Candidates:
    SettingError.unless_one_of("precision", precision, PRECISIONS)
    if weights.card.model == ONNX:
        from rt_seg_ros.engines.onnx import onnx_candidates

        yield from onnx_candidates(weights, device, precision, threads)
        return
    chosen = choose_device("cpu" if (device, precision) == ("auto", "int8") else device)
    valid = ("auto", "fp32", "fp16" if chosen.type == "cuda" else "int8")
    SettingError.unless_one_of(f"precision on {chosen.type}", precision, valid)
    if chosen.type == "cuda":
        for each in ["fp32"] if precision == "fp32" else ["fp16", "fp32"]:
            yield f"CUDA in {each}", partial(CudaEngine, weights, chosen, each)
        if device != "auto":
            return
    yield from _cpu_candidates(weights, threads, wants_int8=precision != "fp32")


def _cpu_candidates(weights: Weights, threads: int, *, wants_int8: bool) -> Candidates:
    try:
        from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
    except ImportError as error:
        log.warning("Running in fp32 without OpenVINO (%s); docs/install.md adds it", error)
    else:
        if wants_int8 and weights.card.int8_ranges:
            yield "OpenVINO in int8", partial(OpenVinoEngine, weights, "int8", threads)
        elif wants_int8:
            log.warning(
                "Running in fp32: these weights carry no int8 ranges. For about twice the speed, "
                "add them with `rt-seg calibrate MY_BAG --weights WEIGHTS --out fast.safetensors`"
            )
        yield "OpenVINO in fp32", partial(OpenVinoEngine, weights, "fp32", threads)
    yield "PyTorch in fp32", partial(TorchEngine, weights)
