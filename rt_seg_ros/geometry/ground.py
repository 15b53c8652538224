"""How far the drivable ground reaches in each direction from the vehicle.

Rays are laid on flat ground, and the pixel of each step along them is worked out once. A mask then
costs one look-up a step, whatever its size and the lens.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.camera import Camera
from rt_seg_ros.geometry.transforms import transformed

RAYS = 1440
RAY_ANGLE = 2 * np.pi / RAYS
ANGLES = -np.pi + RAY_ANGLE * np.arange(RAYS)

_STEP = 0.005  # of a step's range plus one metre
_COARSE = 8  # rays and steps, in the search for the ground in view
_DRIVABLE, _BLOCKED, _UNSEEN = range(3)


class Reach(NamedTuple):
    """Per direction in `ANGLES`. The ground is drivable from `start` to `end`; NaN out of view."""

    start: Floats
    end: Floats
    is_blocked: Any  # another class was seen at `end`
    ranges: Floats  # as in a LaserScan

    @classmethod
    def unknown(cls) -> "Reach":
        start, end, ranges = np.full((3, RAYS), np.nan, np.float32)
        return cls(start, end, np.zeros(RAYS, bool), ranges)


class GroundView:
    """What a camera at `pose` sees of the plane z = `height`, in its mask's first `rows` rows."""

    def __init__(
        self, camera: Camera, pose: Any, *, height: float, max_range: float, rows: int
    ) -> None:
        if pose[2, 3] <= height:
            raise InputError(
                f"the camera, at z = {pose[2, 3]:.2f}, is not above the ground at z = {height:g}; "
                "check its pose and ground_height"
            )
        self._camera, self._height, self._rows = camera, height, rows
        self._to_camera = camera.from_optical @ np.linalg.inv(pose)
        self._rays, self._steps = self._search(_steps(max_range))
        self._pixels = self._look(ANGLES[self._rays], self._steps)
        in_view = self._pixels >= 0
        if not in_view.any():
            raise _no_ground(max_range)
        first = in_view.argmax(1)
        self._is_ahead = np.arange(len(self._steps)) >= first[:, None]
        self._out_of_view = np.where(in_view, 0, _UNSEEN).astype(np.uint8)
        self._pixels = self._pixels.clip(0)
        self._start = np.where(in_view.any(1), self._steps[first], np.float32(np.nan))
        self.nearest = float(np.nanmin(self._start))
        self.farthest = float(self._steps[in_view.any(0)][-1])
        # A scan's reader takes each ray as free from one range on, so it cannot have a ray that
        # comes into view much later than the others.
        self._in_scan = self._start <= max(1.5 * self.nearest, self.nearest + 1)
        self.all_in_view_from = float(self._start[self._in_scan].max())
        scanned = self._rays[self._in_scan]
        self.scanned = slice(scanned[0], scanned[-1] + 1)

    def reach(self, mask: Mask, drivable: Collection[int]) -> Reach:
        meanings = np.full(256, _BLOCKED, np.uint8)
        meanings[list(drivable)], meanings[UNLABELLED] = _DRIVABLE, _UNSEEN
        kinds = np.maximum(cv2.LUT(mask.take(self._pixels), meanings), self._out_of_view)
        stops = (kinds != _DRIVABLE) & self._is_ahead
        step, is_open = stops.argmax(1), ~stops.any(1)
        is_blocked = ~is_open & (kinds[np.arange(len(step)), step] == _BLOCKED)
        end = self._steps[np.where(is_open, -1, step)]
        ranges = np.select([~self._in_scan, is_open, is_blocked], [np.nan, np.inf, end], np.nan)
        reach = Reach.unknown()
        reach.start[self._rays], reach.end[self._rays] = self._start, end
        # A ray that comes into view from the side, on a wall, does not show where that begins.
        reach.is_blocked[self._rays] = is_blocked & (self._in_scan | (end > self._start))
        reach.ranges[self._rays] = ranges
        return reach

    def _search(self, steps: Floats) -> tuple[Any, Floats]:
        """The rays and steps that may be in view."""
        in_view = self._look(ANGLES[::_COARSE], steps[::_COARSE]) >= 0
        if not in_view.any():
            raise _no_ground(steps[-1])
        rays = in_view.any(1)
        rays = (rays | np.roll(rays, 1) | np.roll(rays, -1) | np.roll(rays, -2)).repeat(_COARSE)
        return np.flatnonzero(rays), steps[max(in_view.any(0).argmax() - 2, 0) * _COARSE :]

    def _look(self, angles: Any, steps: Floats) -> Any:
        """Per ray and step, the place in the flattened mask, or -1."""
        points = np.full((3, len(angles), len(steps)), self._height, np.float32)
        points[:2] = np.array([np.cos(angles), np.sin(angles)], np.float32)[..., None] * steps
        seen, places = self._camera.project(transformed(self._to_camera, points.reshape(3, -1)))
        pixels = np.full(points[0].size, -1, np.intp)
        pixels[seen] = np.where(places < self._rows * self._camera.size.width, places, -1)
        return pixels.reshape(points[0].shape)


def labelled_rows(mask: Mask) -> int:
    """All but those of 255 at the bottom, which is how `crop_bottom` leaves out a bonnet."""
    if mask[-1].min() < UNLABELLED:
        return len(mask)
    (rows,) = np.nonzero(mask.min(1) < UNLABELLED)
    if not len(rows):
        raise InputError("the mask is all 255, so the camera is blind; check its picture")
    return int(rows[-1]) + 1


def _steps(max_range: float) -> Floats:
    extent = np.log1p(max_range)
    return np.expm1(np.linspace(0, extent, int(extent / _STEP))[1:]).astype(np.float32)


def _no_ground(max_range: float) -> InputError:
    return InputError(
        f"the camera sees no ground within {max_range:g} m; check max_range, crop_bottom, and that "
        "its pose is the optical frame's: z ahead, x to the right, y down"
    )
