"""A moving frame's pose at any moment of the last seconds."""

from bisect import bisect_left
from collections import deque
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.stamps import NANOSECONDS

_KEPT = 12 * NANOSECONDS  # longer than a cloud can wait for its mask
_LONGEST_GAP = NANOSECONDS  # between two poses
_LONGEST_REACH = NANOSECONDS // 4  # before the first pose and past the last
_SHORTEST_BASE = NANOSECONDS // 20  # closer poses are too noisy to carry on from


class Trajectory:
    def __init__(self) -> None:
        self._stamps: deque[int] = deque()
        self._poses: deque[Any] = deque()

    def add(self, stamp: int, pose: Any) -> None:
        if self._stamps and stamp <= self._stamps[-1]:
            if stamp >= self._stamps[-1] - _LONGEST_REACH:  # repeated or out of order
                return
            self._stamps.clear()  # a bag has looped
            self._poses.clear()
        self._stamps.append(stamp)
        self._poses.append(pose)
        while self._stamps[0] < stamp - _KEPT:
            self._stamps.popleft()
            self._poses.popleft()

    def at(self, stamp: int) -> Any:
        """None if no poses are near enough."""
        stamps, last = self._stamps, len(self._stamps) - 1
        after = bisect_left(stamps, stamp)
        if after <= last and stamps[after] == stamp:
            return self._poses[after]
        if last < 1 or not stamps[0] - _LONGEST_REACH <= stamp <= stamps[-1] + _LONGEST_REACH:
            return None
        before = after - 1
        if after == 0:
            before, after = 0, min(bisect_left(stamps, stamps[0] + _SHORTEST_BASE), last)
        elif after > last:
            before, after = max(bisect_left(stamps, stamps[-1] - _SHORTEST_BASE) - 1, 0), last
        span = stamps[after] - stamps[before]
        if span > _LONGEST_GAP:
            return None
        step = np.linalg.solve(self._poses[before], self._poses[after])
        turn, share = cv2.Rodrigues(step[:3, :3])[0], (stamp - stamps[before]) / span
        chord = cv2.Rodrigues((share - 1) / 2 * turn)[0] @ step[:3, 3]  # it moves on an arc
        return self._poses[before] @ displacement(share * chord, share * turn)


def displacement(shift: Any, turn: Any) -> Any:
    """`turn` is an axis, as long as the angle."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(turn)[0], shift
    return matrix
