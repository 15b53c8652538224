"""One camera's way through an engine."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, NotFiniteError, Segmentation, Slot
from rt_seg_ros.engines.cpu import CpuSlot
from rt_seg_ros.engines.slot_pools import SlotPool, SlotPools, SlotSource
from rt_seg_ros.images.pixels import Samples

_GRACE = 0.1  # of a frame's time, so that other work gets on when no gap ever comes


class Lane:
    """Safe to share between threads. Futures complete in the order of their frames."""

    def __init__(self, engine: SlotSource, input_size_for: Callable[[Size], Size]) -> None:
        self._pools = SlotPools(engine)
        self._input_size_for = input_size_for
        self._launching = threading.RLock()
        self._collector = ThreadPoolExecutor(1, "lane")
        self._in_flight: dict[Slot, float] = {}  # with the time of each launch
        self._changed = threading.Condition()
        self._grace_ends = 0.0

    @property
    def engine(self) -> Engine:
        """The one that took the latest frame."""
        return self._pools.serving.engine

    @property
    def fallback(self) -> str | None:
        """Why a better engine did not take the latest frame, as a line for the user."""
        return self._pools.serving.fallback

    def prepare(self, frame_size: Size) -> None:
        """Compile and check for this size now, rather than at its first frame."""
        with self._launching:
            self._pool_for(frame_size)

    def segment(self, frame: Rgb | Samples, *, confidence: bool = False) -> Segmentation:
        """Like `submit`, but it waits, which saves two hand-overs between threads."""
        return self._collect(*self._launch(frame, confidence))

    def scores(self, rgb: Rgb) -> Floats:
        """What the card resizes, as rows x columns x channels. Not for a network of labels."""
        pool, slot = self._launch(rgb, confidence=False)
        with self._released_on_failure(pool, slot):
            scores = slot.scores()
        self._release(pool, slot)
        if not np.isfinite(scores).all():
            raise NotFiniteError
        return scores

    def submit(self, frame: Rgb | Samples, *, confidence: bool = False) -> "Future[Segmentation]":
        """The caller may reuse `frame` as soon as this returns."""
        future: Future[Segmentation] = Future()
        future.set_running_or_notify_cancel()  # cancelling would strand the frame's slot

        def complete(pool: SlotPool, slot: Slot) -> None:
            try:
                future.set_result(self._collect(pool, slot))
            except Exception as error:
                future.set_exception(error)

        with self._launching:
            launched = self._launch(frame, confidence)
            try:
                self._collector.submit(complete, *launched)
            except RuntimeError:  # closed meanwhile
                complete(*launched)
        return future

    def wait_until_fewer_than(self, frames_in_flight: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._in_flight) < frames_in_flight)

    def wait_until_answered(self) -> None:
        """Until the futures of all frames so far are complete, and their callbacks have run."""
        self._collector.submit(lambda: None).result()

    def wait_for_gap(self) -> None:
        """A gap between two frames, or the moment after a mask."""
        with self._changed:
            last = self._grace_ends
            if time.monotonic() > last:
                self._changed.wait_for(lambda: not self._in_flight or self._grace_ends != last)

    @property
    def stalled_seconds(self) -> float:
        """How long the oldest unanswered frame has been in the engine. Preparing does not count."""
        now = time.monotonic()
        return now - min([now, *self._in_flight.values()])

    def close(self, *, wait: bool = True) -> None:
        """Free the thread and the buffers. The frames in flight are still answered."""
        self._pools.close()
        self._collector.shutdown(wait)

    def _launch(self, frame: Rgb | Samples, confidence: bool) -> tuple[SlotPool, Slot]:
        size = frame.size if isinstance(frame, Samples) else _size_of(frame)
        with self._launching:
            while not (slot := (pool := self._pool_for(size)).take()):
                pass  # the pool broke while we waited, so the next one is fresh
            try:
                rgb = _rgb_for(slot, frame) if isinstance(frame, Samples) else frame
            except BaseException:
                pool.give_back(slot)
                raise
            self._in_flight[slot] = time.monotonic()
            with self._released_on_failure(pool, slot):
                slot.load(rgb)
                slot.launch(confidence)
        return pool, slot

    def _collect(self, pool: SlotPool, slot: Slot) -> Segmentation:
        with self._released_on_failure(pool, slot):
            result = slot.collect()
        self._release(pool, slot)
        return result

    @contextmanager
    def _released_on_failure(self, pool: SlotPool, slot: Slot) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            pool.broken |= not isinstance(error, NotFiniteError)  # the device may still use it
            self._release(pool, slot)
            raise

    def _release(self, pool: SlotPool, slot: Slot) -> None:
        with self._changed:
            now = time.monotonic()
            self._grace_ends = now + _GRACE * (now - self._in_flight.pop(slot))
            pool.give_back(slot)
            self._changed.notify_all()

    def _pool_for(self, frame_size: Size) -> SlotPool:
        if not all(0 < side <= MAX_FRAME_SIDE for side in frame_size):
            raise InputError(f"the frame is {frame_size}; keep sides within 1 to {MAX_FRAME_SIDE}")
        return self._pools[Job(frame_size, self._input_size_for(frame_size))]


def _rgb_for(slot: Slot, frame: Samples) -> Rgb:
    """Converting into the engine's own buffer saves a copy."""
    rgb = frame.rgb(slot.frame)
    if Size.of(rgb) == frame.size or isinstance(slot, CpuSlot):
        return rgb
    return cv2.resize(rgb, frame.size, slot.frame)  # shrunk for a CPU, from which a GPU took over


def _size_of(rgb: object) -> Size:
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"the frame is a {type(rgb).__name__}; pass an HxWx3 uint8 RGB array")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(f"the frame is {rgb.dtype} {rgb.shape}; pass an HxWx3 uint8 RGB array")
    return Size.of(rgb)
