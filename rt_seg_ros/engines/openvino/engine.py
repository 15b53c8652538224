"""The tuned CPU engine."""

from functools import lru_cache
from typing import Any

from torch import fx

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import SIZES_KEPT
from rt_seg_ros.engines.cpu import CpuEngine, Infer
from rt_seg_ros.engines.openvino.graph import build_model
from rt_seg_ros.engines.openvino.runtime import ov
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Weights

_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_PRECISION_HINT": "f32",  # or it picks bf16 where the processor has it
    "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the vehicle
}


class OpenVinoEngine(CpuEngine):
    name = "OpenVINO on the CPU"

    def __init__(self, weights: Weights, precision: str, threads: int = 0) -> None:
        super().__init__(weights.card)
        self.precision = precision
        traced, core = fx.symbolic_trace(fold_batch_norm(weights.network)), ov.Core()
        ranges = weights.card.int8_ranges if precision == "int8" else {}
        card, config = weights.card, _CONFIG | {"INFERENCE_NUM_THREADS": threads}

        @lru_cache(SIZES_KEPT)
        def compiled(size: Size) -> Any:
            return core.compile_model(build_model(traced, card, ranges, size), "CPU", config)

        self._compiled = compiled

    def _open_inference(self) -> Infer:
        @lru_cache(SIZES_KEPT)
        def request(size: Size) -> Any:
            return self._compiled(size).create_infer_request()

        def infer(resized: Rgb) -> Floats:
            run = request(Size.of(resized)).infer
            return run(resized[None], share_inputs=True, share_outputs=True)[0][0]

        return infer
