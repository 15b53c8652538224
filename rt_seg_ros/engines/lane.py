"""One camera's way through an engine."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job, NotFiniteError, Segmentation, Slot
from rt_seg_ros.engines.slot_pools import SlotPool, SlotPools, SlotSource


class Lane:
    """Safe to share between threads. Futures complete in the order of their frames."""

    def __init__(self, engine: SlotSource, input_size_for: Callable[[Size], Size]) -> None:
        self._pools = SlotPools(engine)
        self._input_size_for = input_size_for
        self._launching = threading.RLock()
        self._collector = ThreadPoolExecutor(1, "lane")
        self._launched_at: dict[Slot, float] = {}

    def prepare(self, frame_size: Size) -> None:
        """Compile and check for this size now, rather than at its first frame."""
        with self._launching:
            self._pool_for(frame_size)

    def segment(self, rgb: Rgb, *, confidence: bool = False) -> Segmentation:
        """Like `submit`, but it waits, which saves two hand-overs between threads."""
        return self._collect(*self._launch(_size_of(rgb), lambda _: rgb, confidence))

    def scores(self, rgb: Rgb) -> Floats:
        """What the card resizes, as rows x columns x channels. Not for a network of labels."""
        pool, slot = self._launch(_size_of(rgb), lambda _: rgb, confidence=False)
        with self._released_on_failure(pool, slot):
            scores = slot.scores()
        self._release(pool, slot)
        if not np.isfinite(scores).all():
            raise NotFiniteError
        return scores

    def submit(self, rgb: Rgb, *, confidence: bool = False) -> "Future[Segmentation]":
        """The caller may reuse `rgb` as soon as this returns."""
        return self._submit(_size_of(rgb), lambda _: rgb, confidence)

    def decode_and_submit(
        self, frame_size: Size, decode_into: Callable[[Rgb], object], *, confidence: bool = False
    ) -> "Future[Segmentation]":
        """`decode_into` fills the engine's own buffer, which saves a copy. It must not keep it."""

        def decoded(slot: Slot) -> Rgb:
            decode_into(slot.frame)
            return slot.frame

        return self._submit(frame_size, decoded, confidence)

    @property
    def stalled_seconds(self) -> float:
        """How long the oldest unanswered frame has been in the engine. Preparing does not count."""
        now = time.monotonic()
        return now - min([now, *self._launched_at.values()])

    def close(self, *, wait: bool = True) -> None:
        """Free the thread and the buffers. The frames in flight are still answered."""
        self._pools.close()
        self._collector.shutdown(wait)

    def _submit(
        self, frame_size: Size, frame_for: Callable[[Slot], Rgb], confidence: bool
    ) -> "Future[Segmentation]":
        future: Future[Segmentation] = Future()
        future.set_running_or_notify_cancel()  # cancelling would strand the frame's slot

        def complete(pool: SlotPool, slot: Slot) -> None:
            try:
                future.set_result(self._collect(pool, slot))
            except Exception as error:
                future.set_exception(error)

        with self._launching:
            launched = self._launch(frame_size, frame_for, confidence)
            try:
                self._collector.submit(complete, *launched)
            except RuntimeError:  # closed meanwhile
                complete(*launched)
        return future

    def _launch(
        self, frame_size: Size, frame_for: Callable[[Slot], Rgb], confidence: bool
    ) -> tuple[SlotPool, Slot]:
        with self._launching:
            while not (slot := (pool := self._pool_for(frame_size)).take()):
                pass  # the pool broke while we waited, so the next one is fresh
            try:
                rgb = frame_for(slot)
            except BaseException:
                pool.give_back(slot)
                raise
            self._launched_at[slot] = time.monotonic()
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
        del self._launched_at[slot]
        pool.give_back(slot)

    def _pool_for(self, frame_size: Size) -> SlotPool:
        if not all(0 < side <= MAX_FRAME_SIDE for side in frame_size):
            raise InputError(f"the frame is {frame_size}; keep sides within 1 to {MAX_FRAME_SIDE}")
        return self._pools[Job(frame_size, self._input_size_for(frame_size))]


def _size_of(rgb: object) -> Size:
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"the frame is a {type(rgb).__name__}; pass an HxWx3 uint8 RGB array")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
        raise InputError(f"the frame is {rgb.dtype} {rgb.shape}; pass an HxWx3 uint8 RGB array")
    return Size.of(rgb)
