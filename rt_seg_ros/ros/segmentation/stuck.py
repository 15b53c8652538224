"""Notices a driver that repeats one frame, which looks like a world that stands still."""

from typing import Any

import numpy as np

from rt_seg_ros.core.stamps import stamp_of

_SECONDS = 2.0
_SAMPLE_STEP = 997  # bytes; a prime, so that it reaches every column and channel


class StuckWatch:
    def __init__(self) -> None:
        self._stamp: int | None = None
        self._first = np.empty(0, np.uint8)  # the bytes that the later frames seem to repeat
        self._stamp_since = self._bytes_since = self._compared_at = 0.0

    def __call__(self, message: Any, now: float) -> str | None:
        """What the camera has been repeating up to this message."""
        if stamp_of(message) != self._stamp:
            self._stamp, self._stamp_since = stamp_of(message), now
        data = np.frombuffer(message.data, np.uint8)
        step = _SAMPLE_STEP
        if now - self._compared_at >= _SECONDS:  # too slow for every frame
            step, self._compared_at = 1, now
        if not np.array_equal(data[::step], self._first[::step]):
            self._first, self._bytes_since, self._compared_at = data, now, now
        if now - self._bytes_since >= _SECONDS:
            return f"the same picture for {now - self._bytes_since:.0f} s"
        if now - self._stamp_since >= _SECONDS:
            return f"the same stamp for {now - self._stamp_since:.0f} s"
        return None
