"""Finds each cloud's nearest mask from each camera. A mask comes later than its scan."""

from collections import deque
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of

_MASKS_KEPT, _CLOUDS_KEPT = 40, 40
_LOOP = NANOSECONDS // 2  # a cloud's step back; a smaller one is a cloud out of order


class Match(NamedTuple):
    mask: Any  # None if there is none within max_skew
    lead: float | None  # seconds from the cloud to the nearest mask; None if there is none at all
    is_between: bool = False  # masks came both before and after the cloud


@dataclass
class Waiting:
    cloud: Any
    arrival: float
    pass_began: float  # earlier masks have like stamps, but are of a looping bag's last pass
    matches: dict[int, Match] = field(default_factory=dict)  # by camera


class _Mask(NamedTuple):
    stamp: int
    arrival: float
    message: Any


class Pairing:
    def __init__(self, max_skew: float, max_wait: float, cameras: int = 1) -> None:
        self._max_skew, self._max_wait = max_skew * NANOSECONDS, max_wait
        self._masks: list[deque[_Mask]] = [deque(maxlen=_MASKS_KEPT) for _ in range(cameras)]
        self._waiting: deque[Waiting] = deque()
        self._last_stamp, self._last_arrival, self._pass_began = 0, -inf, -inf

    def add_mask(self, camera: int, mask: Any, now: float) -> None:
        masks = self._masks[camera]
        if masks and stamp_of(mask) < masks[-1].stamp:  # a bag has looped
            for waiting in self._waiting:
                if (match := self._match(camera, waiting)).mask is not None:
                    waiting.matches.setdefault(camera, match)
            masks.clear()
        masks.append(_Mask(stamp_of(mask), now, mask))

    def add_cloud(self, cloud: Any, now: float) -> None:
        if stamp_of(cloud) < self._last_stamp - _LOOP:
            self._pass_began = self._last_arrival
        self._waiting.append(Waiting(cloud, now, self._pass_began))
        self._last_stamp, self._last_arrival = stamp_of(cloud), now

    def take_ready(self, now: float) -> list[Waiting]:
        """In order, the clouds for which no nearer mask can come in time."""
        ready = []
        while self._waiting:
            first = self._waiting[0]
            is_due = now >= first.arrival + self._max_wait or len(self._waiting) > _CLOUDS_KEPT
            self._settle(first, at_once=is_due)
            if len(first.matches) < len(self._masks):
                break
            ready.append(self._waiting.popleft())
        return ready

    def _settle(self, waiting: Waiting, *, at_once: bool) -> None:
        for camera in range(len(self._masks)):
            match = self._match(camera, waiting)
            is_passed = match.is_between or (match.mask is not None and (match.lead or 0) >= 0)
            if at_once or is_passed:
                waiting.matches.setdefault(camera, match)

    def _match(self, camera: int, waiting: Waiting) -> Match:
        masks = [mask for mask in self._masks[camera] if mask.arrival > waiting.pass_began]
        stamp = stamp_of(waiting.cloud)
        if not (masks and stamp):
            return Match(None, None)
        nearest = min(reversed(masks), key=lambda mask: abs(mask.stamp - stamp))
        lead = nearest.stamp - stamp
        is_between = masks[0].stamp < stamp < masks[-1].stamp
        mask = nearest.message if abs(lead) <= self._max_skew else None
        return Match(mask, lead / NANOSECONDS, is_between)
