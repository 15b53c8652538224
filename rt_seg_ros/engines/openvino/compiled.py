"""What OpenVINO's engines share: compiling a graph for each size, and running it."""

import os
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.openvino.runtime import CORE, ops, ov
from rt_seg_ros.weights.card import Card, Preprocessing, Weights

Node = Any  # an OpenVINO operation


def settings(precision: str, threads: int, streams: int = 1) -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        # Left alone, it picks bf16 where the processor has it.
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": min(streams, threads or streams, len(os.sched_getaffinity(0))),
        "ENABLE_CPU_PINNING": False,  # the cores are shared with the rest of the vehicle
    }


def normalise(
    frame: Node, preprocessing: Preprocessing, finish: Callable[[Node], Node] = lambda node: node
) -> Node:
    """From NHWC uint8 to NCHW. It works along whole rows, which vectorises and moves no bytes."""
    _, height, width, _ = frame.shape
    mean, std = np.tile(np.array([preprocessing.mean, preprocessing.std], np.float32), width)
    rows = ops.convert(ops.reshape(frame, [1, height, 3 * width], False), np.float32)
    rows = finish(ops.multiply(ops.subtract(rows, mean), 1 / std))
    return ops.transpose(ops.reshape(rows, [1, height, width, 3], False), [0, 3, 1, 2])


def frame_model(size: Size, network: Callable[[Node], Node], *, softmax: bool = False) -> Any:
    """From NHWC uint8 to NHWC, as that lies in memory. `network` gives NCHW for the frame."""
    frame = ops.parameter([1, *size.shape, 3], np.uint8)
    scores = network(frame)
    scores = ops.softmax(scores, 1) if softmax else scores
    model = ov.Model([ops.transpose(scores, [0, 2, 3, 1])], [frame])
    model.validate_nodes_and_infer_types()
    return model


def fed_with(image: Node, takes: Any, gives: Any) -> Node:
    """The output `gives` of another model, whose input `takes` is replaced by `image`."""
    for reader in takes.get_target_inputs():
        reader.replace_source_output(image.output(0))
    return gives.get_node().input_value(0)


class CompilingEngine(Engine):
    name = "OpenVINO on the CPU"

    def __init__(
        self,
        weights: Weights,
        precision: str,
        threads: int = 0,
        streams: int = 1,
        *,
        cached: bool = False,
    ) -> None:
        self.precision, self._weights = precision, weights
        self._cache = DiskCache(weights) if cached else None
        self._config = settings(self._floats, threads, streams)
        self._in_use: WeakValueDictionary[Size, Any] = WeakValueDictionary()  # shared by lanes

    @property
    def _floats(self) -> str:
        """The precision of all that is not in int8."""
        return "bf16" if self.precision == "bf16" else "fp32"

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
