"""What a cloud shows along a fan of rays: the ground, and the first thing that stands on it."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.geometry.rays import (
    RAY_ANGLE,
    RAYS,
    SECTOR,
    STEP,
    Limits,
    first_range,
    step_ranges,
    steps_to,
)
from rt_seg_ros.geometry.terrain import Points, Terrain, terrain_of

_GROUND, _RAISED, _STANDING = 1, 2, 3
_BEYOND = 1.5  # times max_range; the ground behind a thing shows that it is one
# Times obstacle_height. A sparse lidar may hit a thing low down, and miss it with the next ring.
_LOWEST_HIT, _ALWAYS_FOUND = 0.4, 1.6
_NOISE = 0.05  # metres
_FOOT = (17, 33)  # rays and steps around an obstacle, in which raised points are part of it
_LONGEST_GAP = 0.4  # of the range, from one ring on the ground to the next


class Survey(NamedTuple):
    terrain: Terrain
    obstacles: Floats  # each ray's range to its first, or infinity
    clear_to: Floats  # the range of the last point on the ground before that


def survey(cloud: Any, fan: Any, limits: Limits, sensor_height: float) -> Survey:
    """`cloud` is 3xN, in a frame in which the ground under the vehicle is z = 0."""
    steps = steps_to(_BEYOND * limits.max_range)
    points = _in_fan(cloud, fan, limits)
    terrain = terrain_of(points, len(fan), steps)
    heights = points.z - terrain.heights.take(points.rays // SECTOR * steps + points.steps)
    lowest_hit = min(max(_LOWEST_HIT * limits.obstacle_height, _NOISE), limits.obstacle_height)
    kinds, places = np.zeros((len(fan), steps), np.uint8), points.rays * steps + points.steps
    is_in_the_way = heights <= limits.clearance
    for kind, height in enumerate((-np.inf, lowest_hit, limits.obstacle_height), _GROUND):
        kinds.ravel()[places[is_in_the_way & (heights >= height)]] = kind
    kinds = cv2.dilate(kinds, np.ones((3, 1), np.uint8))  # a ring's points may be rays apart

    ranges = step_ranges(steps)
    hides_much = _hides_what_follows(kinds, _ALWAYS_FOUND * limits.obstacle_height / sensor_height)
    stands = (kinds == _STANDING) | ((kinds == _RAISED) & hides_much)
    is_beside = cv2.dilate(stands.view(np.uint8), np.ones(_FOOT, np.uint8)).view(bool)
    foot = first_range((kinds >= _RAISED) & is_beside, ranges)
    before = (kinds == _GROUND) & (ranges <= foot[:, None])
    last_ground = np.nan_to_num(first_range(before[:, ::-1], ranges[::-1]), posinf=0)
    clear_to = np.maximum(last_ground, (1 - _LONGEST_GAP) * foot)
    return Survey(terrain, _widened(foot), _widened(clear_to))


def _in_fan(cloud: Any, fan: Any, limits: Limits) -> Points:
    x, y, z = np.ascontiguousarray(cloud, np.float32)
    ranges, angles = (each.ravel() for each in cv2.cartToPolar(x, y)) if len(x) else (x, y)
    rays = angles * np.float32(1 / RAY_ANGLE) + np.float32((RAYS / 2 + 0.5 - fan[0]) % RAYS)
    rays -= np.float32(RAYS) * (rays >= RAYS)
    is_kept = (rays < len(fan)) & (ranges < _BEYOND * limits.max_range)  # NaN is neither
    if limits.vehicle_box:
        x_min, x_max, y_min, y_max = limits.vehicle_box
        is_kept &= (x < x_min) | (x > x_max) | (y < y_min) | (y > y_max)
    (kept,) = np.nonzero(is_kept)
    ranges = ranges.take(kept)
    steps = (np.log(ranges + 1) * np.float32(1 / STEP)).astype(np.intp)
    return Points(rays.take(kept).astype(np.intp), steps, ranges, z.take(kept))


def _hides_what_follows(kinds: Any, share: float) -> Any:
    """Where no point lies in the shadow that a thing of `share` of the sensor's height casts."""
    length = max(round(-np.log(max(1 - share, 0.1)) / STEP), 1)
    shadow = np.ones((1, length), np.uint8)
    follows = cv2.dilate(kinds, shadow, anchor=(0, 0), borderValue=_GROUND)
    return np.roll(follows, -1, axis=1) == 0


def _widened(ranges: Floats) -> Floats:
    """A thing may reach as far to the side as the next point of its ring."""
    return np.minimum(ranges, np.minimum(np.roll(ranges, 1), np.roll(ranges, -1)))
