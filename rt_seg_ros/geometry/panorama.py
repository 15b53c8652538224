"""A mask as seen around the camera: a column per direction, with its rows from the ground up.

Whatever height the ground has at one place, it lies in one column. So running totals up each column
tell in two look-ups whether it is drivable at every height between two.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.camera import Camera
from rt_seg_ros.geometry.rays import ANGLES, RAY_ANGLE, RAYS, SECTOR, fan_around

_BLOCKED, _UNLABELLED = 1, 1 << 16  # two counts in one total
# A gradient g is in row _ROWS * g / (|g| + _KNEE), so rows are closest at the horizon.
_ROWS, _KNEE = 700, 0.3
_DEGREES = np.arange(-89, 90)
_STEEPEST_ROAD = 15  # degrees
_HORIZON_ERROR = 3  # degrees that pitch and the usual slopes explain
_MOST_ABOVE_HORIZON, _MOST_ABOVE_ANY_HILL = 1 / 3, 0.1  # drivable shares


class Columns(NamedTuple):
    """Of each of some points."""

    place: Any  # where it begins in the totals
    bottom: Any  # its rows that are in view
    top: Any


class Spans(NamedTuple):
    """Places in the totals, around the ground at each of some points."""

    below: Any
    middle: Any
    above: Any
    is_in_view: Any  # from the middle height up
    touches_view: Any


class Verdicts(NamedTuple):
    may_be_blocked: Any
    may_be_unlabelled: Any
    is_blocked: Any  # at the middle height


class Panorama:
    """Of a camera turned by `rotation` from a level frame, in its mask's first `rows` rows."""

    def __init__(self, camera: Camera, rotation: Any, rows: int) -> None:
        self._camera, self._rotation, self._mask_rows = camera, rotation, rows
        gradients = np.tan(np.radians(_DEGREES))
        coarse = self._look(ANGLES[::SECTOR], gradients)
        (seen,) = np.nonzero((coarse >= 0).any(0))
        if not len(seen) or _DEGREES[seen[0]] >= 0:
            raise no_ground()
        steep = min(_STEEPEST_ROAD, max(0.75 * _DEGREES[seen[-1]], _HORIZON_ERROR))
        self._above = [coarse[(coarse >= 0) & (x <= _DEGREES)] for x in (_HORIZON_ERROR, steep)]

        ends = gradients[[max(seen[0] - 2, 0), min(seen[-1] + 2, 89 + _STEEPEST_ROAD)]]
        self._first_row, last_row = (round(each) for each in _row(ends, 1.0))
        shares = np.arange(self._first_row, last_row + 1) / _ROWS
        self._columns = fan_around((coarse >= 0).any(1))
        pixels = self._look(ANGLES[self._columns], _KNEE * shares / (1 - abs(shares)))
        self._pixels, self._is_seen = pixels.clip(0), np.uint8(pixels >= 0)

    def columns(self, x: Floats, y: Floats) -> Columns:
        """For points that far from the camera. Those out of view get a column that is, too."""
        ray = np.rint((np.arctan2(y, x) + np.pi) / RAY_ANGLE).astype(np.intp)
        column = np.minimum((ray - self._columns[0]) % RAYS, len(self._columns) - 1)
        inside = cv2.erode(self._is_seen, np.ones((3, 1), np.uint8))  # a point is between columns
        first, count = inside.argmax(1), inside.sum(1, dtype=int)
        bottom, top = np.array([np.where(count, first, 2 * _ROWS), first + count - 1], np.int16)
        return Columns(column * (self._rows + 1), bottom.take(column), top.take(column))

    def spans(self, columns: Columns, distance: Floats, up: Any, spread: Any) -> Spans:
        """The ground lies `up` from the camera, give or take `spread`."""
        low, middle, high = (
            (_row(each, distance) + (0.5 - self._first_row)).astype(np.int16)
            for each in (up - spread, up, up + spread)
        )
        is_in_view = (middle >= columns.bottom) & (high <= columns.top)
        touches_view = (high >= columns.bottom) & (low <= columns.top)
        below, middle, above = (
            columns.place + x.clip(0, self._rows - 1) for x in (low, middle, high)
        )
        return Spans(below, middle, above, is_in_view, touches_view)

    def judge(self, mask: Mask, drivable: Collection[int], spans: Spans) -> Verdicts:
        counts = np.full(256, _BLOCKED, np.int32)
        counts[list(drivable)], counts[UNLABELLED] = 0, _UNLABELLED
        self._refuse_ground_in_the_sky(mask, counts == 0)
        totals = np.zeros((len(self._columns), self._rows + 1), np.int32)
        each = cv2.LUT(mask.take(self._pixels), counts)
        np.multiply(each, self._is_seen, out=totals[:, 1:])
        is_blocked = totals.ravel()[1:].take(spans.middle) == _BLOCKED
        totals.cumsum(1, out=totals)
        found = totals.ravel()[1:].take(spans.above) - totals.take(spans.below)
        return Verdicts(found & (_UNLABELLED - 1) > 0, found >= _UNLABELLED, is_blocked)

    @property
    def _rows(self) -> int:
        return self._pixels.shape[1]

    def _refuse_ground_in_the_sky(self, mask: Mask, is_drivable: Any) -> None:
        """A hill rises above the horizon too, but only so far."""
        if len(self._above[1]):
            share, steep_share = (is_drivable[mask.take(each)].mean() for each in self._above)
            if share > _MOST_ABOVE_HORIZON and steep_share > _MOST_ABOVE_ANY_HILL:
                raise InputError(
                    f"the mask calls {share:.0%} of the view above the horizon drivable, which "
                    "cannot be true; a wall may fill the view, or the camera's pose is wrong"
                )

    def _look(self, angles: Any, gradients: Any) -> Any:
        """Per direction and gradient, the place in the flattened mask, or -1."""
        lines = np.empty((3, len(angles), len(gradients)), np.float32)
        lines[0], lines[1], lines[2] = np.cos(angles)[:, None], np.sin(angles)[:, None], gradients
        seen, places = self._camera.project(np.float32(self._rotation.T) @ lines.reshape(3, -1))
        pixels = np.full(lines[0].size, -1, np.intp)
        pixels[seen] = np.where(places < self._mask_rows * self._camera.size.width, places, -1)
        return pixels.reshape(lines[0].shape)


def no_ground(within: str = "") -> InputError:
    return InputError(
        f"the camera sees no ground{within}; check max_range, crop_bottom, and that "
        "its pose is the optical frame's: z ahead, x to the right, y down"
    )


def _row(up: Any, distance: Any) -> Any:
    return _ROWS * up / (abs(up) + _KNEE * distance)
