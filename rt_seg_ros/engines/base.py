"""What every engine offers, and the lane that drives it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError, InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size

SIZES_KEPT = 3  # compiled graphs are large, and a camera rarely changes its size


@dataclass(frozen=True)
class Segmentation:
    mask: Mask  # class ids at the frame's size; the caller's to keep
    _confidence: Callable[[], Mask] | None = None
    stages: dict[str, float] = field(default_factory=dict)  # milliseconds, for the benchmark

    @cached_property
    def confidence(self) -> Mask | None:
        """The winning class's probability on 0-255, if it was asked for with the frame."""
        return self._confidence() if self._confidence else None


Finish = Callable[[], Segmentation]
Start = Callable[[Rgb, Size, bool], Finish]


class NotFiniteError(EngineError):
    def __init__(self) -> None:
        super().__init__(
            "the network's logits are not finite, so the frame gets no mask; "
            "set precision to fp32, or use other weights"
        )


class Engine(ABC):
    """One copy of the weights, prepared for one device and precision."""

    name: str
    precision: str
    device = torch.device("cpu")
    frames_in_flight = 1  # more than this only adds waiting

    @abstractmethod
    def open_pipeline(self) -> Start:
        """A function of frame, input size and the wish for confidence; it owns a lane's buffers.

        It is done with the frame when it returns. What it returns waits for the mask, and is
        called exactly once, in order, from another thread.
        """

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}"


class Lane:
    """One camera's way through an engine. Results complete in order."""

    def __init__(self, engine: Engine, input_size_for: Callable[[Size], Size]) -> None:
        self._start = engine.open_pipeline()
        self._input_size_for = input_size_for
        self._starting = threading.Lock()
        self._finisher = ThreadPoolExecutor(1, "lane")

    def submit(self, rgb: Rgb, *, confidence: bool = False) -> "Future[Segmentation]":
        """The caller may reuse `rgb` as soon as this returns."""
        _check_frame(rgb)
        with self._starting:
            finish = self._start(rgb, self._input_size_for(Size.of(rgb)), confidence)
            future: Future[Segmentation] = Future()
            future.set_running_or_notify_cancel()  # cancelling would strand the frame's buffers
            self._finisher.submit(_complete, future, finish)
        return future

    def close(self) -> None:
        """Wait for the frames in flight."""
        self._finisher.shutdown()


def _complete(future: "Future[Segmentation]", finish: Finish) -> None:
    try:
        future.set_result(finish())
    except Exception as error:
        future.set_exception(error)


def _check_frame(rgb: object) -> None:
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"the frame is a {type(rgb).__name__}; pass an HxWx3 uint8 RGB array")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(f"the frame is {rgb.dtype} {rgb.shape}; pass an HxWx3 uint8 RGB array")
    if not all(0 < side <= MAX_FRAME_SIDE for side in rgb.shape):
        raise InputError(f"the frame is {Size.of(rgb)}; keep sides within 1 to {MAX_FRAME_SIDE}")
