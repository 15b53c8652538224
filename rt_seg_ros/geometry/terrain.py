"""The height of the ground along each sector, from a cloud's lowest points.

A cell's lowest points are ground unless something stands on them, the way there is steeper than any
road, or they are a bump: along the sector, or among its neighbours.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.geometry.rays import SECTOR, step_ranges

_BIN = 8  # steps of a cell
_ROUGHNESS = 0.08  # metres
_STANDING = (0.25, 1.5)  # metres over a cell's lowest point; a branch or a roof is higher
_STEEPEST = 0.25  # gradient
_SHARPEST_CREST = 0.015  # curvature, per metre
_CREST_SPACING = 1.5  # metres
_WIDEST_BUMP = 7  # sectors
_NEXT_RING = 1.3  # times the range; the last measurement holds that far
_FAR_ABOVE = np.float32(1e6)


class Points(NamedTuple):
    rays: Any  # counted from the first of a fan
    steps: Any
    ranges: Floats
    z: Floats


class Terrain(NamedTuple):
    heights: Floats  # per sector and step
    measured_to: Floats  # per ray; 0 where the cloud shows no ground


def terrain_of(points: Points, rays: int, steps: int) -> Terrain:
    ranges, z, is_bare = _cells(points, rays // SECTOR, -(-steps // _BIN))
    is_ground = _reachable(ranges, z, is_bare)
    is_ground &= ~_bumps(ranges, z, is_ground | (~is_bare & (z > -_ROUGHNESS)))
    heights, measured_to = np.zeros((len(z), steps), np.float32), np.zeros(len(z), np.float32)
    along = step_ranges(steps)
    for sector, found in enumerate(is_ground):
        at, levels = ranges[sector, found], z[sector, found]  # the first is the origin
        # A short, raised stretch with no ground before it is the top of something.
        if len(at) > 1 and (at[-1] > 1.25 * at[1] or abs(levels[-1]) < 2 * _ROUGHNESS):
            onward = levels[-1] / at[-1] * np.maximum(along - at[-1], 0)
            heights[sector] = np.interp(along, at, levels) + onward
            measured_to[sector] = _NEXT_RING * at[-1]
    return Terrain(_levelled(heights, along < measured_to[:, None]), measured_to.repeat(SECTOR))


def _cells(points: Points, sectors: int, bins: int) -> tuple[Any, Any, Any]:
    """The range and height of each cell's lowest points, NaN if none, and if nothing is on them."""
    cells, count = points.rays // SECTOR * bins + points.steps // _BIN, sectors * bins
    lowest = np.full(count, _FAR_ABOVE)
    np.minimum.at(lowest, cells, points.z)
    above = points.z - lowest.take(cells)
    is_bare = np.ones((sectors, bins), bool)
    is_bare.ravel()[cells[(above > _STANDING[0]) & (above < _STANDING[1])]] = False
    is_low = above < _ROUGHNESS
    lows = cells[is_low]
    sums = [np.bincount(lows, each[is_low], count) for each in (points.ranges, points.z)]
    with np.errstate(invalid="ignore"):
        ranges, z = np.float32(sums / np.bincount(lows, minlength=count)).reshape(2, sectors, bins)
    ranges[:, 0], z[:, 0], is_bare[:, 0] = 0, 0, True  # the vehicle stands on the ground
    return ranges, z, is_bare


def _reachable(ranges: Any, z: Any, is_bare: Any) -> Any:
    """Going outwards. This also leaves out a puddle's reflections, which lie underground."""
    found = is_bare & ~np.isnan(z)
    last_range, last_z = np.zeros((2, len(z)), np.float32)
    for cell in np.flatnonzero(found.any(0)):
        allowed = _ROUGHNESS + _STEEPEST * (ranges[:, cell] - last_range)
        found[:, cell] &= abs(z[:, cell] - last_z) < allowed
        np.copyto(last_range, ranges[:, cell], where=found[:, cell])
        np.copyto(last_z, z[:, cell], where=found[:, cell])
    return found


def _bumps(ranges: Any, z: Any, is_used: Any) -> Any:
    """The cells that the sharpest crest of a road cannot touch when it is pushed up from below."""
    sectors, _ = np.nonzero(is_used)
    at, levels, half_width = ranges[is_used], z[is_used], _STEEPEST / _SHARPEST_CREST
    crests = np.arange(-half_width, at.max() + half_width, _CREST_SPACING, dtype=np.float32)
    away = abs(at - crests[:, None])
    curved = np.minimum(away, half_width)
    drops = _SHARPEST_CREST * curved * (away - curved / 2)
    tops = np.minimum.reduceat(levels + drops, np.flatnonzero(at == 0), axis=1)
    is_bump = np.zeros_like(is_used)
    is_bump[is_used] = levels - (tops[:, sectors] - drops).max(0) > _ROUGHNESS / 2
    is_bump[:, 0] = False
    return is_bump


def _levelled(heights: Floats, is_measured: Any) -> Floats:
    """Far away, one ring on a box looks like a gentle hill, but for the sectors beside it."""
    side = _WIDEST_BUMP
    known = np.where(is_measured, heights, _FAR_ABOVE)
    padded = np.pad(known, ((side, side), (0, 0)), constant_values=_FAR_ABOVE)
    opened = cv2.morphologyEx(padded, cv2.MORPH_OPEN, np.ones((side, 1), np.uint8))
    return np.where(is_measured, opened[side:-side], heights)
