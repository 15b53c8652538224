"""PyTorch on a GPU."""

from collections.abc import Collection
from functools import partial

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.engines.cuda.ends import Ends
from rt_seg_ros.engines.cuda.fusion import fuse_convolutions, pool_by_product, probed
from rt_seg_ros.engines.cuda.results import Result
from rt_seg_ros.engines.cuda.slots import Compute, GpuEngine
from rt_seg_ros.engines.cuda.streams import set_up
from rt_seg_ros.models.blocks import Network, fold_batch_norm
from rt_seg_ros.models.dino import Dino
from rt_seg_ros.models.tracing import trace
from rt_seg_ros.weights.card import Weights

_REWRITES = ("depthwise", "cudnn-fusion", "pooling-product")
NETWORK_OPTIMISATIONS = (*_REWRITES, "channels-last", "graphs")  # which not every network allows
OPTIMISATIONS = ("triton", *NETWORK_OPTIMISATIONS, "streams", "pinning", "split-copy", "lending")


class CudaEngine(GpuEngine):
    def __init__(
        self, weights: Weights, device: torch.device, precision: str, without: Collection[str] = ()
    ) -> None:
        for name in without:
            SettingError.unless_one_of("an optimisation to leave out", name, OPTIMISATIONS)
        super().__init__(weights.card, device, precision, without)
        network = _rewritten(weights.network, self._without)
        if network is None:
            network = fold_batch_norm(weights.network)
            if not isinstance(network, Dino):  # others may wait for a value, which no graph can
                self._without.update(NETWORK_OPTIMISATIONS)
        left_out = ", ".join(name for name in OPTIMISATIONS if name in self._without)
        self.name = f"PyTorch on {torch.cuda.get_device_name(device)} ({device})"
        self.name += f" without {left_out}" if left_out else ""
        self._dtype = torch.float16 if precision == "fp16" else torch.float32
        self._format = (
            torch.contiguous_format if "channels-last" in self._without else torch.channels_last
        )
        # Converted here, as the GPU would convert on a stream that no lane waits for.
        network.to(self._dtype, memory_format=self._format)  # type: ignore[call-overload]
        self._network = set_up(device, partial(network.to, device))

    def bind(self, ends: Ends, frame: Tensor, result: Result) -> Compute:
        def compute(confidence: bool) -> Tensor:
            image = ends.normalise(frame, self._dtype).contiguous(memory_format=self._format)
            logits: Tensor = self._network(image)
            scores = logits if self._card.resized == "logits" else logits.softmax(1)
            ends.finish(scores, result, confidence=confidence)
            return scores

        return compute


def _rewritten(network: Network, without: set[str]) -> nn.Module | None:
    """None for a network that cannot be traced."""
    if without.issuperset(_REWRITES):
        return fold_batch_norm(network)
    try:
        traced = trace(fold_batch_norm(network))
        outputs = probed(traced)
    except Exception:  # whatever a network's own code raises on a stand-in for a tensor
        return None
    if not without & {"triton", "depthwise"}:
        from rt_seg_ros.engines.cuda.depthwise import fuse_depthwise

        fuse_depthwise(traced, outputs)
    if "cudnn-fusion" not in without:
        fuse_convolutions(traced, outputs)
    if "pooling-product" not in without:
        pool_by_product(traced)
    return traced
