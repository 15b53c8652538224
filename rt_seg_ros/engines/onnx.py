"""The engine for ONNX files: ONNX Runtime, on the best provider that it was built with."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import EngineError, SettingError
from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.cpu import CpuEngine, Infer
from rt_seg_ros.engines.devices import check_device_name
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.catalogue import cache_folder
from rt_seg_ros.weights.onnx_network import OnnxNetwork
from rt_seg_ros.weights.onnx_runtime import CPU, open_session, ort

_TENSORRT, _CUDA = "TensorrtExecutionProvider", "CUDAExecutionProvider"
_NAMES = {_TENSORRT: "with TensorRT", _CUDA: "with CUDA", CPU: "on the CPU"}


class OnnxEngine(CpuEngine):
    """Frames are resized, and masks made, on the CPU."""

    def __init__(
        self, weights: Weights, provider: str, precision: str, gpu: int = 0, threads: int = 0
    ) -> None:
        super().__init__(weights.card)
        self.name, self.precision = f"ONNX Runtime {_NAMES[provider]}", precision
        assert isinstance(weights.network, OnnxNetwork)
        self._network = weights.network
        providers: list[Any] = [CPU]
        if provider != CPU:
            self.device = torch.device("cuda", gpu)
            providers.insert(0, (_CUDA, {"device_id": gpu}))
        if provider == _TENSORRT:  # the later providers take the operators that it lacks
            providers.insert(0, (_TENSORRT, self._tensorrt_options(gpu)))
        self._session = open_session(self._network.path, providers, threads)
        if provider not in self._session.get_providers():
            raise EngineError("its libraries are missing, or of another version")

    def _tensorrt_options(self, gpu: int) -> dict[str, Any]:
        """Building takes minutes. The provider adds the card's generation to the cache's key."""
        digest = hashlib.sha256(self._network.path.read_bytes()).hexdigest()[:16]
        cache = cache_folder() / f"tensorrt-{digest}-{self.precision}-{ort.__version__}"
        cache.mkdir(parents=True, exist_ok=True)
        return {
            "device_id": gpu,
            "trt_fp16_enable": self.precision == "fp16",
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(cache),
        }

    def _open_inference(self) -> Infer:
        preprocessing = self._card.preprocessing
        mean, std = np.array([preprocessing.mean, preprocessing.std], np.float32)[..., None, None]

        def infer(resized: Rgb) -> Any:
            if self._network.takes_bytes:
                return self._network.run(self._session, resized)
            planes = resized.transpose(2, 0, 1).astype(np.float32, order="C")  # numpy's fast order
            return self._network.run(self._session, ((planes - mean) / std).transpose(1, 2, 0))

        return infer


def onnx_candidates(
    weights: Weights, device: str, precision: str, threads: int
) -> Iterator[tuple[str, Callable[[], Engine]]]:
    check_device_name(device)
    SettingError.unless_one_of("precision of an ONNX file", precision, ("auto", "fp32", "fp16"))
    choices = [
        (provider, each)
        for provider, each in (
            (_TENSORRT, "fp16"),
            (_TENSORRT, "fp32"),
            (_CUDA, "fp32"),
            (CPU, "fp32"),
        )
        if provider in ort.get_available_providers()
        and precision in ("auto", each)
        and (device == "auto" or (device == "cpu") == (provider == CPU))
    ]
    if not choices:
        raise SettingError(
            f"this ONNX Runtime cannot run on device {device} in precision {precision}; "
            "set both to auto, or replace onnxruntime with onnxruntime-gpu"
        )
    gpu = int(device.partition(":")[2] or 0)
    for provider, each in choices:
        build = partial(OnnxEngine, weights, provider, each, gpu, threads)
        yield f"ONNX Runtime {_NAMES[provider]} in {each}", build
