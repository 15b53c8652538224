"""The GPU engine less its streams and graphs: it runs, and is tested, on any device."""

from abc import abstractmethod

import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stopwatch import Stopwatch
from rt_seg_ros.engines.base import Job, NotFiniteError, Segmentation, Slot
from rt_seg_ros.engines.reference import resize_logits, resized_image, unsure_share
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
        """Fill `result`: the mask, the confidence, the unsure share, and 1 if logits are finite."""
        image = (resized_image(frame, self._card, input_size) - self._mean) / self._std
        logits = self._network(image.to(self._dtype, memory_format=torch.channels_last))
        resized = resize_logits(logits.contiguous(), self._card, Size(*frame.shape[1::-1]))
        planes = result[:-2].view(2, frame.shape[0] * frame.shape[1])
        torch.index_select(self._ids, 0, resized.argmax(1).flatten(), out=planes[0])
        planes[1].copy_((255 * resized.softmax(1).amax(1)).round().flatten())
        result[-2:-1].copy_((255 * unsure_share(logits)).round())
        result[-1:].copy_(logits.isfinite().all())


class HostSlot(Slot):
    """The host buffers of one frame in flight."""

    def __init__(self, job: Job, *, pinned: bool) -> None:
        shape = job.frame_size.shape
        self.host_frame = torch.zeros((*shape, 3), dtype=torch.uint8, pin_memory=pinned)
        self.result = torch.zeros(2 * shape[0] * shape[1] + 2, dtype=torch.uint8, pin_memory=pinned)
        self.frame = self.host_frame.numpy()

    @abstractmethod
    def start(self) -> None:
        """Begin turning `frame` into `result`."""

    @abstractmethod
    def wait(self) -> None:
        """Return once `result` is complete."""

    def load(self, rgb: Rgb) -> None:
        self._watch = Stopwatch()
        super().load(rgb)
        self._watch.lap("prepare")

    def launch(self, confidence: bool) -> None:
        self._wants_confidence = confidence
        self.start()

    def collect(self) -> Segmentation:
        self.wait()
        self._watch.lap("network")  # with the transfers and all else in the graph
        result: Mask = self.result.numpy().copy()  # the next frame reuses the slot
        if not result[-1]:
            raise NotFiniteError
        planes = result[:-2].reshape(2, *self.frame.shape[:2])
        self._watch.lap("mask")
        confidence = (lambda: planes[1]) if self._wants_confidence else None
        return Segmentation(planes[0], confidence, self._watch.laps, int(result[-2]) / 255)
