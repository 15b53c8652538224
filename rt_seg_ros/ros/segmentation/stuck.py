"""Notices a driver that repeats one frame, which looks like a world that stands still."""

from typing import Any

import numpy as np

from rt_seg_ros.core.stamps import stamp_of

_SECONDS, _FRAMES = 2.0, 4
_SAMPLE_STEP = 997  # bytes; a prime, so that it reaches every column and channel


class _Repetition:
    def __init__(self, now: float) -> None:
        self._since, self._frames = now, 0

    def again(self, now: float) -> str | None:
        """How long it has lasted, once that is too long."""
        self._frames += 1
        is_long = now - self._since >= _SECONDS and self._frames >= _FRAMES
        return f"for {now - self._since:.0f} s" if is_long else None


class StuckWatch:
    def __init__(self) -> None:
        self._stamp: int | None = None
        self._first = np.empty(0, np.uint8)  # the bytes that the later frames seem to repeat
        self._same_stamp, self._same_bytes = _Repetition(0.0), _Repetition(0.0)
        self._compared_at = 0.0

    def __call__(self, message: Any, now: float) -> str | None:
        """What the camera has been repeating up to this message."""
        if stamp_of(message) != self._stamp:
            self._stamp, self._same_stamp = stamp_of(message), _Repetition(now)
        data = np.frombuffer(message.data, np.uint8)
        step = _SAMPLE_STEP
        if now - self._compared_at >= _SECONDS:  # all the bytes take too long for every frame
            step, self._compared_at = 1, now
        if not np.array_equal(data[::step], self._first[::step]):
            self._first, self._same_bytes, self._compared_at = data, _Repetition(now), now
        picture, stamp = self._same_bytes.again(now), self._same_stamp.again(now)
        return f"the same picture {picture}" if picture else stamp and f"the same stamp {stamp}"
