"""What OpenVINO's engines share: compiling a graph for each size, and running it."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any
from weakref import WeakValueDictionary

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.openvino.runtime import CORE
from rt_seg_ros.weights.card import Card, Weights


def settings(precision: str, threads: int) -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        # Left alone, it picks bf16 where the processor has it.
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the vehicle
    }


class CompilingEngine(Engine):
    name = "OpenVINO on the CPU"

    def __init__(
        self, weights: Weights, precision: str, threads: int = 0, *, cached: bool = False
    ) -> None:
        self.precision, self._weights = precision, weights
        self._cache = DiskCache(weights) if cached else None
        self._config = settings(precision, threads)
        self._in_use: WeakValueDictionary[Size, Any] = WeakValueDictionary()  # shared by lanes

    @abstractmethod
    def _model(self, size: Size) -> Any:
        """A graph that takes 1xHxWx3 uint8."""

    def _decoder(self) -> Callable[[Any], Any]:
        """From the graph's output to what `CpuSlot.network_output` gives."""
        return lambda scores: scores[0]

    def open_slots(self, job: Job) -> list[Slot]:
        if (compiled := self._in_use.get(job.input_size)) is None:
            compiled = self._in_use[job.input_size] = self._compile(job.input_size)
        return [_OpenVinoSlot(compiled, self._weights.card, job, self._decoder()) for _ in range(2)]

    def _compile(self, size: Size) -> Any:
        key = size, self.precision, self._config
        if self._cache and (stored := self._cache.read(key)):
            with suppress(RuntimeError):
                return CORE.import_model(BytesIO(stored), "CPU", self._config)
        compiled = CORE.compile_model(self._model(size), "CPU", self._config)
        if self._cache:
            compiled.export_model(exported := BytesIO())
            self._cache.write(key, exported.getvalue())
        return compiled


class _OpenVinoSlot(CpuSlot):
    """The frame is resized straight into the graph's input, and the mask read from its output."""

    def __init__(self, compiled: Any, card: Card, job: Job, decode: Callable[[Any], Any]) -> None:
        super().__init__(card, job)
        self._compiled, self._request = compiled, compiled.create_infer_request()
        self.resized = self._request.get_input_tensor().data[0]
        self._decode = decode

    def start_network(self) -> None:
        self._request.start_async()

    def network_output(self) -> Any:
        self._request.wait()
        return self._decode(self._request.get_output_tensor().data)
