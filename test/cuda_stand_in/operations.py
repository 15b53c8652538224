"""Turns PyTorch's operations and Triton's launches into work for a simulated stream."""

import threading
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
_LAUNCH_NOTHING = {aten.empty, aten.new_empty, aten.empty_like, aten._unsafe_view}
_layouts = {}  # of each operation's outputs, by its inputs'


class Work(NamedTuple):
    name: str
    run: Callable[[], object]
    kernels: int = 0
    bytes: int = 0  # read and written
    is_ready: Callable[[], bool] = lambda: True


@contextmanager
def really():
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


class OnTheCpu(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self._card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, stream = dict(kwargs or {}), self._card.current.stream
        if kwargs.pop("pin_memory", False):
            self._card.contexts.add(self._card.current.device)
        devices = [each for each in (*args, kwargs.get("device")) if isinstance(each, torch.device)]
        if function is torch._C._nn._parse_to or not any(each.type == "cuda" for each in devices):
            return function(*args, **kwargs)
        self._card.contexts.add(devices[0].index)
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
        if function not in (Tensor.to, torch.tensor):
            return function(*args, **kwargs)
        if stream:  # a blocking upload
            stream.drain()
        with really():
            return function(*args, **kwargs)


class Deferring(TorchDispatchMode):
    """An operation gives tensors of junk at once, and fills them when its stream gets to it."""

    def __init__(self, card):
        super().__init__()
        self._card = card

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which saves importing it

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs, card, kind = kwargs or {}, self._card, op.overloadpacket
        if op.is_view or kind in _LAUNCH_NOTHING:
            return op(*args, **kwargs)
        if kind is aten._local_scalar_dense:
            raise RuntimeError("reading a value would wait for the GPU")
        if "convolution" in str(kind) and torch.backends.cudnn.benchmark:
            card.tuning_threads.add(threading.current_thread())
        compute = partial(_ON_THE_CPU.get(kind, op), *args, **kwargs)
        inputs = _tensors((args, kwargs))
        if op._schema.is_mutable:
            written = kwargs.get("out", args[0])
            also_read = [] if "out" in kwargs or kind is aten.copy_ else [written]
            card.current.stream.add(Work(str(kind), compute, 1, _bytes(inputs + also_read)))
            return written

        key = op, str(tree_map_only(Tensor, _Layout.of, (args, kwargs)))
        if key not in _layouts:
            _layouts[key] = tree_map_only(Tensor, _Layout.of, compute())
        outputs = tree_map_only(_Layout, lambda each: each.junk(card.executes), _layouts[key])

        def run():
            for output, value in zip(_tensors(outputs), _tensors(compute()), strict=True):
                output.copy_(value)

        adds_bias = kind is aten.convolution and args[2] is not None  # a second kernel, in cuDNN
        moved = _bytes(inputs) + (3 if adds_bias else 1) * _bytes(_tensors(outputs))
        card.current.stream.add(Work(str(kind), run, 1 + adds_bias, moved))
        return outputs


class DeferredKernel:
    def __init__(self, card, name, kernel):
        self._card, self._name, self.kernel = card, name, kernel

    def __getitem__(self, grid):
        def launch(*args, **constants):
            run = partial(self.kernel[grid], *args, **constants)
            self._card.current.stream.add(Work(self._name, run, 1, _bytes(_tensors(args))))

        return launch


class _Layout:
    def __init__(self, *facts):
        self._facts = facts

    @classmethod
    def of(cls, tensor):
        return cls(tensor.shape, tensor.stride(), tensor.dtype)

    def junk(self, filled):
        shape, strides, dtype = self._facts
        tensor = torch.empty_strided(shape, strides, dtype=dtype)
        is_index = dtype == torch.int64
        return tensor.fill_(0 if is_index else 99) if filled or is_index else tensor

    def __repr__(self):
        return repr(self._facts)


def _tensors(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, Tensor)]


def _bytes(tensors):
    return sum(each.nbytes for each in tensors)


def _as_tensor_cores_do(convolve):
    """They sum in fp32. A CPU's own fp16 convolution is also very slow."""

    def rounded(features, weight, *rest):
        assert {each.dtype for each in _tensors((weight, rest))} == {features.dtype}
        exact = tree_map_only(Tensor, Tensor.float, (features, weight, *rest))
        return convolve(*exact).to(features.dtype)

    return rounded


def _conv_add_relu(features, weight, shortcut, alpha, *rest):
    convolved = F.conv2d(features, weight, *rest)
    assert convolved.shape == shortcut.shape, "cuDNN cannot broadcast"
    return (convolved + alpha * shortcut).relu_()


_ON_THE_CPU = {
    aten.convolution: _as_tensor_cores_do(aten.convolution),
    aten.cudnn_convolution_relu: _as_tensor_cores_do(lambda *args: F.conv2d(*args).relu_()),
    aten.cudnn_convolution_add_relu: _as_tensor_cores_do(_conv_add_relu),
}
