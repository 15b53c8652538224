"""All calls into TensorRT: building a plan, its word for a built engine, and running it."""

from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from rt_seg_ros.core.errors import EngineError, SettingError, one_line
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.engines.cuda.ends import Ends
from rt_seg_ros.engines.cuda.results import Result
from rt_seg_ros.engines.cuda.slots import Compute, GpuEngine
from rt_seg_ros.engines.cuda.streams import set_up
from rt_seg_ros.weights.card import Card

_OLDEST = 10


def tensorrt_version() -> str:
    try:
        with importing_optional():
            import tensorrt
    except ImportError as error:
        raise SettingError(
            f"engine is tensorrt, but it cannot be imported ({one_line(error)}); "
            "install it as docs/gpu.md says, or set engine to auto"
        ) from error
    version = str(tensorrt.__version__)
    if int(version.partition(".")[0]) < _OLDEST:
        raise SettingError(
            f"TensorRT is {version}; install {_OLDEST} or newer (JetPack 6.1 brings it), "
            "or set engine to auto"
        )
    return version


def build_plan(graph: bytes) -> bytes:
    """For the current device. It takes minutes."""
    import tensorrt

    builder = tensorrt.Builder(_logger(tensorrt))
    network = builder.create_network(
        1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    )
    parser = tensorrt.OnnxParser(network, _logger(tensorrt))
    if not parser.parse(graph):
        raise EngineError(f"it cannot read the graph: {one_line(parser.get_error(0))}")
    config = builder.create_builder_config()
    config.clear_flag(tensorrt.BuilderFlag.TF32)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise EngineError("it finds no way to run the graph on this GPU, or lacks the memory")
    return bytes(plan)


class PlanEngine(GpuEngine):
    """Runs one plan, which is for one job."""

    def __init__(self, plan: bytes, card: Card, device: torch.device, precision: str) -> None:
        import tensorrt

        super().__init__(card, device, precision)
        self.name = f"TensorRT on {torch.cuda.get_device_name(device)} ({device})"
        self._runtime = set_up(device, partial(tensorrt.Runtime, _logger(tensorrt)))
        self._plan = set_up(device, partial(self._runtime.deserialize_cuda_engine, plan))
        if self._plan is None:
            raise EngineError("it cannot load its plan")

    def bind(self, ends: Ends, frame: Tensor, result: Result) -> Compute:
        # One for each slot: a context must not change once a graph has recorded it.
        context = self._plan.create_execution_context()
        if context is None:
            raise EngineError("the GPU lacks the memory for TensorRT")
        tensors = {"frame": frame, "mask": result.mask, "tally": result.tallies}
        if self._card.resized != "labels":
            shape = tuple(self._plan.get_tensor_shape("scores"))
            tensors["scores"] = frame.new_empty(shape, dtype=torch.float32)
        for name, tensor in tensors.items():
            context.set_tensor_address(name, tensor.data_ptr())

        def compute(confidence: bool) -> Tensor | None:
            if not context.execute_async_v3(torch.cuda.current_stream(self.device).cuda_stream):
                raise EngineError("TensorRT cannot run its plan")
            if confidence and "scores" in tensors:
                ends.add_confidence(tensors["scores"], result)
            return tensors.get("scores")

        return compute


@cache
def _logger(tensorrt: Any) -> Any:
    """TensorRT keeps the first one that it is given."""
    return tensorrt.Logger(tensorrt.Logger.ERROR)
