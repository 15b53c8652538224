"""Every engine, as a test parameter. The CUDA ones run wherever CUDA exists."""

import pytest
import torch

from rt_seg_ros.engines.base import Engine
from rt_seg_ros.engines.cpu import TorchEngine
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.cuda.slots import FrameProgram, HostSlot
from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
from support import needs_cuda


class LateSlot(HostSlot):
    """Reads its frame at the last moment, as a busy GPU would."""

    def __init__(self, program, job):
        super().__init__(job, pinned=False)
        self.compute = lambda: program(self.host_frame, job.input_size, self.result)

    def start(self):
        self.result.fill_(99)

    def wait(self):
        self.compute()


class SlotsOnCpu(Engine):
    """All of the GPU engine but its streams and graphs."""

    name = "slots"

    def __init__(self, weights, precision="fp32"):
        self.precision = precision
        self.program = FrameProgram(weights, torch.device("cpu"), precision)

    def open_slots(self, job):
        return [LateSlot(self.program, job) for _ in range(3)]


def cuda(precision):
    return pytest.param(
        lambda weights: CudaEngine(weights, torch.device("cuda:0"), precision),
        id=f"cuda-{precision}",
        marks=needs_cuda,
    )


FLOAT_ENGINES = [
    pytest.param(TorchEngine, id="torch"),
    pytest.param(lambda weights: OpenVinoEngine(weights, "fp32"), id="openvino-fp32"),
    pytest.param(SlotsOnCpu, id="slots"),
    cuda("fp32"),
    cuda("fp16"),
]
ENGINES = [
    *FLOAT_ENGINES,
    pytest.param(lambda weights: OpenVinoEngine(weights, "int8"), id="openvino-int8"),
]
