"""Finds each cloud's nearest mask. A mask comes later than the scan it belongs to."""

from collections import deque
from typing import Any

from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of

_MASKS_KEPT, _CLOUDS_KEPT = 40, 40


class Pairing:
    def __init__(self, max_skew: float, max_wait: float) -> None:
        self._max_skew, self._max_wait = max_skew * NANOSECONDS, max_wait
        self._masks: deque[Any] = deque(maxlen=_MASKS_KEPT)
        self._clouds: deque[tuple[Any, float]] = deque()

    def add_mask(self, mask: Any) -> None:
        if self._masks and stamp_of(mask) < stamp_of(self._masks[-1]):  # a bag has looped
            self._masks.clear()
        self._masks.append(mask)

    def add_cloud(self, cloud: Any, now: float) -> None:
        self._clouds.append((cloud, now + self._max_wait))

    def take_ready(self, now: float) -> list[tuple[Any, Any]]:
        """The clouds for which no nearer mask can come in time, with their masks or None."""
        ready = []
        while self._clouds:
            cloud, deadline = self._clouds[0]
            settled = self._masks and stamp_of(self._masks[-1]) >= stamp_of(cloud)
            if not (settled or now >= deadline or len(self._clouds) > _CLOUDS_KEPT):
                break
            ready.append((self._clouds.popleft()[0], self._nearest(stamp_of(cloud))))
        return ready

    def _nearest(self, stamp: int) -> Any:
        def skew(mask: Any) -> int:
            return abs(stamp_of(mask) - stamp)

        fresh = [mask for mask in self._masks if skew(mask) <= self._max_skew and stamp]
        return min(fresh, key=skew, default=None)
