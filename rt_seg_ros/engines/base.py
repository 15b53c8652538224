"""What every engine offers: slots, each of which takes a frame through three named steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.errors import EngineError, InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import CPU, Device

if TYPE_CHECKING:
    import torch

SMALLEST_PROBABILITY = 1e-7  # keeps its logarithm finite, in fp16 too


@dataclass(frozen=True)
class Segmentation:
    mask: Mask  # class ids at the frame's size; the caller's to keep
    _confidence: Callable[[], Mask] | None = None
    stages: dict[str, float] = field(default_factory=dict)  # milliseconds, for the benchmark
    unsure_share: float | None = None  # of the logit cells; None if a network gives only labels

    @cached_property
    def confidence(self) -> Mask | None:
        """The winning class's probability on 0-255, if it was asked for with the frame."""
        return self._confidence() if self._confidence else None


class NotFiniteError(EngineError):
    def __init__(self) -> None:
        super().__init__(
            "the network's logits are not finite, so the frame gets no mask; "
            "set precision to fp32, or use other weights"
        )


class RefusedSizeError(EngineError, InputError):
    """No engine can serve this frame's size now. Other sizes are still served."""


class ClosedError(EngineError):
    def __init__(self) -> None:
        super().__init__("this segmenter or lane was closed; open a new one")


class Job(NamedTuple):
    """What a slot's buffers and graph are made for."""

    frame_size: Size
    input_size: Size


class Slot(ABC):
    """The buffers of one frame in flight, which goes through `load`, `launch` and `collect`."""

    frame: Rgb  # a caller may decode straight into this, and then load it
    has_two_graphs = False  # one with confidence, and one without

    def load(self, rgb: Rgb) -> None:
        """Take in a frame. The caller may reuse `rgb` afterwards."""
        if rgb is not self.frame:
            np.copyto(self.frame, rgb)

    @abstractmethod
    def launch(self, confidence: bool) -> None:
        """Start the work, and do not wait for it."""

    @abstractmethod
    def collect(self) -> Segmentation:
        """Wait for the result, on any thread. Later frames never change it."""

    @abstractmethod
    def scores(self) -> Floats:
        """Instead of `collect`: what the card resizes, as rows x columns x channels."""

    def run(self, rgb: Rgb, *, confidence: bool = False) -> Segmentation:
        self.load(rgb)
        self.launch(confidence)
        return self.collect()


class Serving(NamedTuple):
    engine: "Engine"
    fallback: str | None = None  # why a better engine does not serve, as a line for the user


class Engine(ABC):
    """One copy of the weights, prepared for one device and precision."""

    name = precision = ""
    device: "Device | torch.device" = CPU
    frames_in_flight = 1  # more than this only adds waiting

    @abstractmethod
    def open_slots(self, job: Job) -> list[Slot]:
        """`frames_in_flight` + 1 slots for one lane. All compiling and tuning happens here."""

    def serving(self, slot: Slot | None) -> Serving:
        """What computes for one of its slots."""
        return Serving(self)

    def is_outdated(self, slot: Slot) -> bool:
        """Whether `open_slots` would now give better ones, to which a lane then changes over."""
        return bool(getattr(slot, "outdated", False))

    def close(self) -> None:  # noqa: B027
        """End what runs in the background. Memory is freed by dropping the engine and its slots."""

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}"


class ClosedEngine(Engine):
    """Says what ran, and keeps none of its memory."""

    def __init__(self, engine: Engine) -> None:
        self.name, self.precision, self.device = engine.name, engine.precision, engine.device

    def open_slots(self, job: Job) -> list[Slot]:
        raise ClosedError
