"""One camera's frames inside the engine, and the waits that depend on them."""

import threading
import time
from collections import deque

_GRACE = 0.1  # of a frame's time, so that pictures flow when no gap ever comes


class FramesInFlight:
    """Closing it ends every wait."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._entered: deque[float] = deque()
        self._grace_ends = 0.0
        self._closed = False

    def enter(self) -> None:
        with self._changed:
            self._entered.append(time.monotonic())

    def leave(self) -> None:
        with self._changed:
            now = time.monotonic()
            self._grace_ends = now + _GRACE * (now - self._entered.popleft())
            self._changed.notify_all()

    def wait_until_fewer_than(self, limit: int, *, not_before: float = 0.0) -> bool:
        """False once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed, max(0, not_before - time.monotonic()))
            self._changed.wait_for(lambda: self._closed or len(self._entered) < limit)
        return not self._closed

    def wait_for_gap(self) -> None:
        """A gap between two frames, or the moment after a mask."""
        with self._changed:
            last = self._grace_ends
            if time.monotonic() > last:
                self._changed.wait_for(
                    lambda: self._closed or not self._entered or self._grace_ends != last
                )

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
