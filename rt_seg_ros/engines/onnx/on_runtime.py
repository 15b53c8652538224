"""ONNX files on ONNX Runtime. Frames are resized, and masks made, on the CPU."""

import re
from typing import Any

import numpy as np

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.engines.devices import Device
from rt_seg_ros.weights.card import Card, OnnxWeights
from rt_seg_ros.weights.onnx.network import OnnxNetwork
from rt_seg_ros.weights.onnx.runtime import CPU, open_session, ort

_CUDA = "CUDAExecutionProvider"
_QUANTISED = re.compile(rb'"(\x10DequantizeLinear|\x0bQLinearConv|\x0bConvInteger)')  # an op_type


def has_cuda_provider() -> bool:
    return _CUDA in ort.get_available_providers()


def precision_of(network: OnnxNetwork) -> str:
    """A file that was quantised runs as it was written."""
    return "int8" if _QUANTISED.search(network.path.read_bytes()) else "fp32"


class OnnxEngine(Engine):
    def __init__(self, weights: OnnxWeights, device: Device, threads: int = 0) -> None:
        self._network, self._card, self.device = weights.onnx, weights.card, device
        self.precision = precision_of(self._network)
        on_gpu = device.type == "cuda"
        self.name = f"ONNX Runtime {'with CUDA' if on_gpu else 'on the CPU'}"
        if not on_gpu:
            self._session = self._network.graph.session
        else:
            gpu = _CUDA, {"device_id": device.index, "use_tf32": 0}
            self._session = open_session(self._network.path, [gpu, CPU], threads)
            if _CUDA not in self._session.get_providers():
                raise EngineError("its CUDA libraries are missing, or of another version")

    def open_slots(self, job: Job) -> list[Slot]:
        return [_OnnxSlot(self._network, self._session, self._card, job) for _ in range(2)]


class _OnnxSlot(CpuSlot):
    def __init__(self, network: OnnxNetwork, session: Any, card: Card, job: Job) -> None:
        super().__init__(card, job)
        self._network, self._session = network, session
        statistics = [card.preprocessing.mean, card.preprocessing.std]
        self._mean, self._std = np.array(statistics, np.float32)[..., None, None]

    def network_output(self) -> Any:
        if self._network.takes_bytes:
            return self._network.run(self._session, self.resized)
        planes = self.resized.transpose(2, 0, 1).astype(np.float32, order="C")  # numpy's fast order
        planes -= self._mean
        planes /= self._std
        return self._network.run(self._session, planes.transpose(1, 2, 0))
