"""Every engine, as a test parameter. The CUDA ones run wherever CUDA exists."""

import pytest
import torch

from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.cpu import TorchEngine
from rt_seg_ros.engines.cuda import CudaEngine
from rt_seg_ros.engines.openvino import OpenVinoEngine
from rt_seg_ros.engines.staged import FrameProgram, Slot, staged_pipeline
from support import needs_cuda


class LateSlot(Slot):
    """Reads its frame at the last moment, as a busy GPU would."""

    def __init__(self, program, job):
        super().__init__(job, pinned=False)
        self.run = lambda: program(self.frame, job.input_size, self.result)

    def launch(self):
        self.result.fill_(99)

    def wait(self):
        self.run()


class StagedOnCpu(Engine):
    """All of the GPU engine but its streams and graphs."""

    name = "staged"

    def __init__(self, weights, precision="fp32"):
        self.precision = precision
        self.program = FrameProgram(weights, torch.device("cpu"), precision)

    def open_pipeline(self):
        return staged_pipeline(lambda job: [LateSlot(self.program, job) for _ in range(3)])


def cuda(precision):
    return pytest.param(
        lambda weights: CudaEngine(weights, torch.device("cuda:0"), precision),
        id=f"cuda-{precision}",
        marks=needs_cuda,
    )


FLOAT_ENGINES = [
    pytest.param(TorchEngine, id="torch"),
    pytest.param(lambda weights: OpenVinoEngine(weights, "fp32"), id="openvino-fp32"),
    pytest.param(StagedOnCpu, id="staged"),
    cuda("fp32"),
    cuda("fp16"),
]
ENGINES = [
    *FLOAT_ENGINES,
    pytest.param(lambda weights: OpenVinoEngine(weights, "int8"), id="openvino-int8"),
]
