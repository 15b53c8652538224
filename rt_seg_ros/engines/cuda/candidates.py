"""The engines for a GPU, the fastest first."""

import logging
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import torch

from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.choice import Candidate
from rt_seg_ros.engines.cuda.engine import NETWORK_OPTIMISATIONS, CudaEngine
from rt_seg_ros.engines.cuda.tensorrt.engine import TensorRtEngine
from rt_seg_ros.engines.cuda.tensorrt.plans import tensorrt_version
from rt_seg_ros.engines.devices import CPU, Device
from rt_seg_ros.weights.card import OnnxWeights, Weights

# What a machine can lack: Triton needs a C compiler, and cuDNN fuses only some convolutions.
_LEFT_OUT = ((), ("triton",), ("cudnn-fusion",), ("triton", "cudnn-fusion"))
_EAGER = ("triton", *NETWORK_OPTIMISATIONS)  # runs whatever PyTorch runs

log = logging.getLogger(__name__)


def gpu_candidates(
    weights: Weights, engine: str, device: torch.device, precision: str, *, wait: bool
) -> list[Candidate]:
    precisions = ("fp16", "fp32") if precision == "auto" else (precision,)
    plain = _without_tensorrt(weights, device, precisions)
    if engine != "tensorrt":
        if engine == "auto" and find_spec("tensorrt"):
            log.info("TensorRT is installed, and may be faster: try engine tensorrt (docs/gpu.md)")
        return list(plain)
    tensorrt_version()

    def with_tensorrt(meanwhile: Candidate) -> Engine:
        return TensorRtEngine(meanwhile.build(), weights, device, precisions, wait=wait)

    return [Candidate(each.label, partial(with_tensorrt, each)) for each in plain]


def _without_tensorrt(
    weights: Weights, device: torch.device, precisions: tuple[str, ...]
) -> Iterator[Candidate]:
    if isinstance(weights, OnnxWeights):
        from rt_seg_ros.engines.onnx.on_runtime import OnnxEngine, has_cuda_provider

        for each in [Device("cuda", device.index)] * has_cuda_provider() + [CPU]:
            yield Candidate(f"ONNX Runtime on {each}", partial(OnnxEngine, weights, each))
        return
    for precision in precisions:
        for without in (*_LEFT_OUT, _EAGER):
            if without == _EAGER or "triton" not in without or find_spec("triton"):
                label = " without ".join(filter(None, [f"CUDA in {precision}", ", ".join(without)]))
                yield Candidate(label, partial(CudaEngine, weights, device, precision, without))
