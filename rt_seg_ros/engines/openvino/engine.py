"""The tuned CPU engine."""

from typing import Any
from weakref import WeakValueDictionary

from torch import fx

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.engines.openvino.graph import build_model
from rt_seg_ros.engines.openvino.runtime import ov
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Card, Weights

_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_PRECISION_HINT": "f32",  # or it picks bf16 where the processor has it
    "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the vehicle
}


class OpenVinoEngine(Engine):
    name = "OpenVINO on the CPU"

    def __init__(self, weights: Weights, precision: str, threads: int = 0) -> None:
        self.precision, self._card = precision, weights.card
        self._traced, self._core = fx.symbolic_trace(fold_batch_norm(weights.network)), ov.Core()
        self._ranges = weights.card.int8_ranges if precision == "int8" else {}
        self._config = _CONFIG | {"INFERENCE_NUM_THREADS": threads}
        self._in_use: WeakValueDictionary[Size, Any] = WeakValueDictionary()  # shared by lanes

    def open_slots(self, job: Job) -> list[Slot]:
        size = job.input_size
        if (compiled := self._in_use.get(size)) is None:
            model = build_model(self._traced, self._card, self._ranges, size)
            compiled = self._in_use[size] = self._core.compile_model(model, "CPU", self._config)
        return [_OpenVinoSlot(compiled, self._card, job) for _ in range(2)]


class _OpenVinoSlot(CpuSlot):
    def __init__(self, compiled: Any, card: Card, job: Job) -> None:
        super().__init__(card, job)
        self.compiled, self._request = compiled, compiled.create_infer_request()
        self.resized = self._request.get_input_tensor().data[0]

    def start_network(self) -> None:
        self._request.start_async()

    def network_output(self) -> Floats:
        self._request.wait()
        output: Floats = self._request.get_output_tensor().data[0]
        return output
