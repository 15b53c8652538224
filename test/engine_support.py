"""Every engine, as a test parameter. The CUDA ones run wherever CUDA exists."""

import platform

import pytest
import torch

from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.pytorch import TorchEngine
from support import needs_cuda

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="OpenVINO's int8 needs x86")


def cuda(precision):
    return pytest.param(
        lambda weights: CudaEngine(weights, torch.device("cuda:0"), precision),
        id=f"cuda-{precision}",
        marks=needs_cuda,
    )


def openvino(precision):
    def build(weights):  # scripts/gpu runs without OpenVINO
        from rt_seg_ros.engines.openvino.engine import OpenVinoEngine

        return OpenVinoEngine(weights, precision)

    return pytest.param(
        build, id=f"openvino-{precision}", marks=[needs_x86] * (precision == "int8")
    )


FLOAT_ENGINES = [
    pytest.param(TorchEngine, id="torch"),
    openvino("fp32"),
    cuda("fp32"),
    cuda("fp16"),
]
ENGINES = [*FLOAT_ENGINES, openvino("int8")]
