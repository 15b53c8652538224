"""Rays from the vehicle's origin over the ground, and how far they get."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Floats

RAYS = 1440
RAY_ANGLE = 2 * np.pi / RAYS
ANGLES = -np.pi + RAY_ANGLE * np.arange(RAYS)
SECTOR = 8  # rays
STEP = 0.005  # along a ray, of the range plus one metre


class Limits(NamedTuple):
    """As the parameters of `free_space`."""

    max_range: float
    slope_tolerance: float
    obstacle_height: float
    clearance: float
    vehicle_box: tuple[float, ...] = ()


def step_ranges(count: int) -> Floats:
    return np.expm1(STEP * np.arange(count, dtype=np.float32))


def steps_to(metres: float) -> int:
    """How many steps it takes for the last one to reach that far."""
    return int(np.ceil(np.log1p(metres) / STEP)) + 1


def first_range(marks: Any, ranges: Floats) -> Floats:
    """Of each ray's first marked step, or infinity."""
    first = marks.argmax(1)
    return np.where(marks[np.arange(len(marks)), first], ranges[first], np.float32(np.inf))


def fan_around(sectors: Any) -> Any:
    """The rays from the first marked sector to the last, the short way round, and some beside."""
    marked = np.flatnonzero(sectors)
    gaps = np.diff(marked, prepend=marked[-1] - len(sectors))
    count = min(len(sectors) - gaps.max() + 4, len(sectors))
    return ((marked[gaps.argmax()] - 2) * SECTOR + np.arange(count * SECTOR)) % RAYS


@dataclass
class Reach:
    """In metres, per direction in `ANGLES`. NaN where there is nothing to tell."""

    start: Floats  # the ground is free from here
    end: Floats  # to here
    edge: Floats  # where what ends it most likely is
    ranges: Floats  # as in a LaserScan, like the next two
    range_min: float
    range_max: float

    @classmethod
    def unknown(cls, range_min: float, range_max: float) -> "Reach":
        start, end, edge, ranges = np.full((4, RAYS), np.nan, np.float32)
        return cls(start, end, edge, ranges, range_min, range_max)
