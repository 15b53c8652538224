"""From frames to masks. The node, the commands and the benchmark all go through this class."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Sides, Size
from rt_seg_ros.engines.base import SMALLEST_PROBABILITY, Engine, Segmentation
from rt_seg_ros.engines.choice import EngineChoice
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.selection import candidates
from rt_seg_ros.engines.self_check import trial_job
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.weights.card import OnnxWeights
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights

_Result = TypeVar("_Result")


class Segmenter:
    """A network on the fastest engine that passes its self-check. Safe to share between threads.

    `weights` is a path, a catalogue name, or unset for the bundled file. `model` defaults to
    what that file holds. `threads` limits the cores used, in the whole process; 0 means all.
    `input_size` is the (width, height) fed to the network; see `InputSizes` for its default.
    With None for one side, that side follows the frame's shape. An `engine`, `device` or
    `precision` other than `auto` is honoured or refused. Without `wait_for_builds`, PyTorch serves
    while TensorRT builds its engine. With `streams`, OpenVINO divides the cores between that many
    frames at once: each takes longer, but together they take less of the processor.
    """

    def __init__(
        self,
        model: str | None = None,
        weights: str | Path | None = None,
        input_size: Sides | None = None,
        device: str = "auto",
        precision: str = "auto",
        threads: int = 0,
        engine: str = "auto",
        *,
        wait_for_builds: bool = True,
        streams: int = 1,
    ) -> None:
        if not isinstance(streams, int) or streams < 1:
            raise SettingError(f"streams is {streams!r}; valid values: whole numbers from 1")
        limit_threads(threads, in_torch=False)
        loaded = choose_weights(model, weights, threads=threads)
        limit_threads(threads, in_torch=not isinstance(loaded, OnnxWeights))
        self.card = loaded.card
        self.classes = loaded.card.classes
        self.input_size_for = InputSizes(loaded.card, input_size)
        allowed = candidates(
            loaded,
            engine=engine,
            device=device,
            precision=precision,
            threads=threads,
            wait_for_builds=wait_for_builds,
            streams=streams,
        )
        self._choice = EngineChoice(loaded, allowed, trial_job(self.input_size_for))
        self._lanes: WeakSet[Lane] = WeakSet()
        self._lane = self.open_lane()

    @property
    def engine(self) -> Engine:
        """The one that took the latest frame. A size that it fails at gets the next one."""
        return self._choice.engine

    def __call__(self, rgb: Rgb | Samples, *, confidence: bool = False) -> Segmentation:
        """Segment one HxWx3 uint8 frame of any size."""
        return self._lane.segment(rgb, confidence=confidence)

    def least_size_for(self, frame_size: Size) -> Size:
        """To which a caller may shrink a frame, as the engine would. A GPU does that faster."""
        is_plain = self.engine.device.type == "cpu" and not self.card.preprocessing.align_corners
        return self.input_size_for(frame_size) if is_plain else frame_size

    def logits(self, rgb: Rgb) -> Floats:
        """Rows x columns x channels, at the head's own resolution; see `card.class_ids`.

        Their softmax gives the probabilities. A network that gives only labels is sure of each.
        """
        if self.card.resized == "logits":
            return self._lane.scores(rgb)
        if self.card.resized == "probabilities":
            probabilities = self._lane.scores(rgb)
        else:
            mask, size = self(rgb).mask, self.input_size_for(Size.of(rgb))
            labels = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
            probabilities = (labels[..., None] == self.card.class_ids).astype(np.float32)
        return np.log(probabilities.clip(SMALLEST_PROBABILITY))

    def stream(self, frames: Iterable[Rgb], *, confidence: bool = False) -> Iterator[Segmentation]:
        """One result per frame, in order. The next frames are read while one is computed."""
        futures = (self._lane.submit(rgb, confidence=confidence) for rgb in frames)
        return in_order(futures, self.engine.frames_in_flight)

    def open_lane(self) -> Lane:
        """A way through the engine with its own streams and buffers, for one camera."""
        self._lanes.add(lane := Lane(self._choice, self.input_size_for))
        return lane

    def close(self, *, wait: bool = True) -> None:
        """Close every lane, and free the weights."""
        for lane in list(self._lanes):
            lane.close(wait=wait)
        self._choice.close()

    def __enter__(self) -> "Segmenter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def in_order(futures: "Iterable[Future[_Result]]", ahead: int) -> Iterator[_Result]:
    """Their results, while so many later ones are under way."""
    pending: deque[Future[_Result]] = deque()
    try:
        for future in futures:
            pending.append(future)
            if len(pending) > ahead:
                # One that fails stays first, so that no later result can take its place.
                result = pending[0].result()
                pending.popleft()
                yield result
    except Exception:  # the frames before a bad one still get their results
        yield from (future.result() for future in pending)
        raise
    yield from (future.result() for future in pending)


def limit_threads(threads: int, *, in_torch: bool = True) -> None:
    cores = len(os.sched_getaffinity(0))
    if not isinstance(threads, int) or threads < 0:
        raise SettingError(f"threads is {threads!r}; valid values: 1 to {cores}, or 0 for all")
    if threads:
        cv2.setNumThreads(min(threads, cores))
    if threads and in_torch:
        import torch

        torch.set_num_threads(min(threads, cores))
