"""From frames to masks. The node, the commands and the benchmark all go through this class."""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path

import cv2
import torch

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Sides
from rt_seg_ros.engines.base import Lane, Segmentation
from rt_seg_ros.engines.selection import start_engine
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights

log = logging.getLogger(__name__)


class Segmenter:
    """A network on the fastest engine that passes its self-check. Safe to share between threads.

    `weights` is a path, a catalogue name, or unset for the bundled file. `model` defaults to
    what that file holds. `threads` limits the cores used, in the whole process; 0 means all.
    `input_size` is the (width, height) fed to the network; see `InputSizes` for its default.
    With None for one side, that side follows the frame's shape.
    """

    def __init__(
        self,
        model: str | None = None,
        weights: str | Path | None = None,
        input_size: Sides | None = None,
        device: str = "auto",
        precision: str = "auto",
        threads: int = 0,
    ) -> None:
        limit_threads(threads)
        loaded = choose_weights(model, weights)
        self.card = loaded.card
        self.classes = loaded.card.classes
        self.input_size_for = InputSizes(loaded.card, input_size)
        self.engine = start_engine(loaded, device, precision, self.input_size_for, threads)
        self._lane = self.open_lane()
        log.info("Running %s with %s", self.card.model, self.engine)

    def __call__(self, rgb: Rgb, *, confidence: bool = False) -> Segmentation:
        """Segment one HxWx3 uint8 frame of any size."""
        return self._lane.submit(rgb, confidence=confidence).result()

    def stream(self, frames: Iterable[Rgb]) -> Iterator[Segmentation]:
        """One result per frame, in order. The next frames are read while one is computed."""
        pending: deque[Future[Segmentation]] = deque()
        for rgb in frames:
            pending.append(self._lane.submit(rgb))
            if len(pending) > self.engine.frames_in_flight:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()

    def open_lane(self) -> Lane:
        """A way through the engine with its own streams and buffers, for one camera."""
        return Lane(self.engine, self.input_size_for)


def limit_threads(threads: int) -> None:
    cores = len(os.sched_getaffinity(0))
    if not isinstance(threads, int) or threads < 0:
        raise SettingError(f"threads is {threads!r}; valid values: 1 to {cores}, or 0 for all")
    if threads:
        torch.set_num_threads(min(threads, cores))
        cv2.setNumThreads(min(threads, cores))
