"""The engine for processors without OpenVINO, and for networks that it cannot run."""

from typing import Any

import torch

from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.models.blocks import Network, fold_batch_norm
from rt_seg_ros.weights.card import Card, Weights


class TorchEngine(Engine):
    name = "PyTorch on the CPU"
    precision = "fp32"

    def __init__(self, weights: Weights) -> None:
        self._card, self._network = weights.card, fold_batch_norm(weights.network)
        self._format = torch.channels_last
        try:
            self._network.to(memory_format=self._format)  # type: ignore[call-overload]
            self._network(torch.zeros(1, 3, 64, 96).contiguous(memory_format=self._format))
        except Exception:  # such as from `Tensor.view`, which needs the usual order
            self._network, self._format = fold_batch_norm(weights.network), torch.contiguous_format

    def open_slots(self, job: Job) -> list[Slot]:
        return [_TorchSlot(self._network, self._format, self._card, job) for _ in range(2)]


class _TorchSlot(CpuSlot):
    def __init__(self, network: Network, order: torch.memory_format, card: Card, job: Job) -> None:
        super().__init__(card, job)
        self._network, self._format = network, order

    def network_output(self) -> Any:
        image = torch.from_numpy(self.resized)[None].permute(0, 3, 1, 2)
        image = self._card.preprocessing.normalise(image).contiguous(memory_format=self._format)
        logits = self._network(image)[0].permute(1, 2, 0)
        return (logits if self._card.resized == "logits" else logits.softmax(2)).numpy()
