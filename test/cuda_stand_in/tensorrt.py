"""The part of TensorRT that we call. A plan is the ONNX graph itself, run by ONNX Runtime."""

import ctypes
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

from cuda_stand_in.operations import Work

_MAGIC = b"plan"


def module():
    vars(tensorrt := ModuleType("tensorrt")).update(
        __spec__=ModuleSpec("tensorrt", None),
        __version__="10.3.0",
        Logger=_Logger,
        Builder=_Builder,
        OnnxParser=_Parser,
        Runtime=_Runtime,
        BuilderFlag=SimpleNamespace(TF32=0),
        NetworkDefinitionCreationFlag=SimpleNamespace(STRONGLY_TYPED=1),
    )
    return tensorrt


class _Logger:
    ERROR = 1

    def __init__(self, severity):
        pass


class _Builder(_Logger):
    def create_network(self, flags):
        return bytearray(_MAGIC)

    def create_builder_config(self):
        return SimpleNamespace(clear_flag=lambda flag: None)

    def build_serialized_network(self, network, config):
        return network


class _Parser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, graph):
        self._network += graph
        return True


class _Runtime(_Logger):
    def deserialize_cuda_engine(self, plan):
        return _Plan(plan.removeprefix(_MAGIC)) if plan.startswith(_MAGIC) else None


class _Plan:
    def __init__(self, graph):
        from rt_seg_ros.weights.onnx.runtime import open_session

        self.session = open_session(graph, threads=1)
        (self.frame,) = self.session.get_inputs()
        self._shapes = {
            name: each.shape
            for name, each in self.run(np.zeros(self.frame.shape, np.uint8)).items()
        }

    def run(self, frame):
        names = [each.name for each in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, {self.frame.name: frame}), strict=True))

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def create_execution_context(self):
        return _Context(self)


class _Context:
    def __init__(self, plan):
        self._plan, self._addresses = plan, {}
        self._scratch = np.zeros(plan.frame.shape, np.uint8)

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        frame = self._addresses[self._plan.frame.name]
        read = partial(ctypes.memmove, self._scratch.ctypes.data, frame, self._scratch.nbytes)
        stream.add(Work("tensorrt", read))
        stream.add(Work("tensorrt", self._write))
        return True

    def _write(self):
        for name, output in self._plan.run(self._scratch).items():
            ctypes.memmove(self._addresses[name], output.ctypes.data, output.nbytes)
