"""The GPU engine less its streams and graphs: it runs, and is tested, on any device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stopwatch import Stopwatch
from rt_seg_ros.engines.base import SIZES_KEPT, Finish, NotFiniteError, Segmentation, Start
from rt_seg_ros.engines.reference import resize_logits, resized_image
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Weights


class FrameProgram:
    """Frame bytes in, mask bytes out. It never waits for the device, so a graph can record it."""

    def __init__(self, weights: Weights, device: torch.device, precision: str) -> None:
        card = weights.card
        self._dtype = torch.float16 if precision == "fp16" else torch.float32
        self._network = fold_batch_norm(weights.network)
        self._network.to(device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._mean = torch.tensor(card.preprocessing.mean, device=device).view(3, 1, 1)
        self._std = torch.tensor(card.preprocessing.std, device=device).view(3, 1, 1)
        self._ids = torch.from_numpy(card.class_ids).to(device)
        self._card = card

    def __call__(self, frame: Tensor, input_size: Size, result: Tensor) -> None:
        """Fill `result`: the mask, the confidence if there is room, and 1 if logits are finite."""
        image = (resized_image(frame, self._card, input_size) - self._mean) / self._std
        logits = self._network(image.to(self._dtype, memory_format=torch.channels_last))
        resized = resize_logits(logits.contiguous(), self._card, Size(*frame.shape[1::-1]))
        planes = result[:-1].view(-1, frame.shape[0] * frame.shape[1])
        torch.index_select(self._ids, 0, resized.argmax(1).flatten(), out=planes[0])
        if len(planes) > 1:
            planes[1].copy_((255 * resized.softmax(1).amax(1)).round().flatten())
        result[-1:].copy_(logits.isfinite().all())


class Job(NamedTuple):
    """What a slot's buffers and graph are made for."""

    frame_size: Size
    input_size: Size
    confidence: bool


class Slot(ABC):
    """The host buffers of one frame in flight."""

    def __init__(self, job: Job, *, pinned: bool) -> None:
        pixels = job.frame_size.width * job.frame_size.height * (1 + job.confidence)
        self.frame = torch.zeros((*job.frame_size.shape, 3), dtype=torch.uint8, pin_memory=pinned)
        self.result = torch.zeros(pixels + 1, dtype=torch.uint8, pin_memory=pinned)

    @abstractmethod
    def launch(self) -> None:
        """Begin turning `frame` into `result`."""

    @abstractmethod
    def wait(self) -> None:
        """Return once `result` is complete."""


def slot_pipeline(make_slots: Callable[[Job], list[Slot]]) -> Start:
    @lru_cache(SIZES_KEPT)
    def free_slots(job: Job) -> "SimpleQueue[Slot]":
        free: SimpleQueue[Slot] = SimpleQueue()
        for slot in make_slots(job):
            free.put(slot)
        return free

    def start(rgb: Rgb, input_size: Size, confidence: bool) -> Finish:
        free = free_slots(Job(Size.of(rgb), input_size, confidence))
        slot, watch = free.get(), Stopwatch()
        try:
            np.copyto(slot.frame.numpy(), rgb)
            watch.lap("prepare")
            slot.launch()
        except BaseException:
            free_slots.cache_clear()  # the device may still use this slot: start afresh
            raise

        def finish() -> Segmentation:
            try:
                slot.wait()
                watch.lap("network")  # with the transfers and all else in the graph
                result: Mask = slot.result.numpy().copy()  # the next frame reuses the slot
            finally:
                free.put(slot)
            if not result[-1]:
                raise NotFiniteError
            planes = result[:-1].reshape(-1, *slot.frame.shape[:2])
            watch.lap("mask")
            return Segmentation(planes[0], (lambda: planes[1]) if confidence else None, watch.laps)

        return finish

    return start
