"""How far the drivable ground reaches in each direction from the vehicle.

A step along a ray is free if the mask shows drivable ground there at every height that the ground
may have. A cloud measures that height. Past its reach, any slope within the tolerance may begin.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.camera import Camera
from rt_seg_ros.geometry.obstacles import Survey
from rt_seg_ros.geometry.panorama import Columns, Panorama, Spans, no_ground
from rt_seg_ros.geometry.rays import (
    ANGLES,
    SECTOR,
    STEP,
    Limits,
    Reach,
    fan_around,
    first_range,
    step_ranges,
    steps_to,
)

# Of the camera's height. At a half, what it must see on a rising slope is a falling one's horizon.
_LARGEST_SPREAD = 0.45
_SURVEY_ERROR = 0.01  # metres, in the measured ground's height
_SAME_OBSTACLE = 1.05  # the mask's range over the cloud's


class GroundView:
    """What a camera at `pose` sees in its mask's first `rows` rows. The ground is near z = 0."""

    def __init__(self, camera: Camera, pose: Any, limits: Limits, rows: int) -> None:
        pose = pose @ np.linalg.inv(camera.from_optical)
        self._x, self._y, self.height = pose[:3, 3].tolist()
        if self.height <= 0:
            raise InputError(
                f"the camera is not above the ground, but {abs(self.height):.2f} m below it; "
                "check its pose and ground_height"
            )
        self._slope = float(np.tan(np.radians(limits.slope_tolerance)))
        self._panorama = Panorama(camera, pose[:3, :3], rows)
        self._max_range, self._half_pixel = limits.max_range, 0.5 / camera.focal
        self._search(step_ranges(steps_to(limits.max_range)))
        self._columns, self._distance, self._spread = self._lay(self.rays, self._ranges)
        self._unmeasured = self._spans(0.0, self._spread)

        # Ground that rises comes into view sooner, and so does what stands on level ground.
        lifted = self._spans(np.minimum(self._spread, limits.obstacle_height), 0.0)
        self._free_from = self._first(lifted.is_in_view)
        # A scan's reader takes each ray as free from one range on, so it cannot have a ray that
        # comes into view much later than the others.
        starts = self._first(self._unmeasured.is_in_view)
        self._nearest = starts.min()
        self._in_scan = starts <= max(1.5 * self._nearest, self._nearest + 1)
        self.scanned = slice(self.rays[self._in_scan].min(), self.rays[self._in_scan].max() + 1)
        self.all_in_view_from = float(starts[self._in_scan].max()) * (1 + STEP)
        self.farthest = float(self._ranges[self._unmeasured.is_in_view.any(0)].max(initial=0))

        too_far = self._first(self._spread > _LARGEST_SPREAD * self.height)[self._in_scan]
        self.range_max = min(float(too_far.min()), limits.max_range)
        self.range_min = min(
            float(self._first(self._unmeasured.touches_view).min()), self.range_max
        )

    def reach(self, mask: Mask, drivable: Collection[int], survey: Survey | None = None) -> Reach:
        if survey is None and self._nearest >= self.range_max:
            raise InputError(
                f"from {self.height:.2f} m up the camera can prove the ground to "
                f"{self.range_max:.1f} m, and sees none so near; tilt it down, lower "
                "slope_tolerance, or set cloud_topic"
            )
        spans = self._measured(survey) if survey else self._unmeasured
        verdicts = self._panorama.judge(mask, drivable, spans)
        start = self._first(spans.is_in_view)
        has_left_view = ~spans.is_in_view & (self._ranges > start[:, None])
        unseen = self._first(verdicts.may_be_unlabelled | has_left_view)
        blocked, edge = self._first(verdicts.may_be_blocked), self._first(verdicts.is_blocked)

        measured_to = survey.terrain.measured_to if survey else np.zeros_like(start)
        provable = np.minimum(self.range_max + measured_to / 2, self._max_range)
        blocked[(blocked > unseen) | (blocked >= provable)] = np.inf
        # A ray that comes into view from the side, on a wall, does not show where that begins.
        edge[np.isinf(blocked) | ~(self._in_scan | (blocked > start))] = np.inf
        end = blocked
        if survey:
            # What only the cloud shows may begin anywhere behind its last point on the ground.
            is_in_mask = blocked <= _SAME_OBSTACLE * survey.obstacles
            blocked, edge = (np.minimum(each, survey.obstacles) for each in (blocked, edge))
            end = np.where(is_in_mask, blocked, np.minimum(blocked, survey.clear_to))
        end = self._less_its_error(np.minimum(end, unseen), _SURVEY_ERROR if survey else 0.0)

        reach = self._scan(start, blocked, unseen, provable)
        is_seen = self._in_scan & np.isfinite(start)
        reach.start[self.rays] = np.where(is_seen, np.minimum(start, self._free_from), start)
        reach.end[self.rays] = np.minimum(end, provable)
        reach.edge[self.rays] = np.where(edge < self._max_range, edge, np.nan)
        return reach

    def _scan(self, start: Floats, blocked: Floats, unseen: Floats, provable: Floats) -> Reach:
        """A scan has one range_max, so that is the least of what its open rays prove."""
        drivable_to = np.minimum(blocked, unseen)
        is_open = (drivable_to >= provable) & (start < provable) & self._in_scan
        range_max = float(provable[is_open].min(initial=provable.max()))
        has_an_end = (blocked <= unseen) & (blocked < range_max)
        is_clear = (drivable_to >= range_max) & (start < range_max)
        ranges = np.select(
            [~self._in_scan, has_an_end, is_clear], [np.nan, blocked, np.inf], np.nan
        )
        reach = Reach.unknown(float(np.fmin.reduce(ranges, initial=self.range_min)), range_max)
        reach.ranges[self.rays] = ranges
        return reach

    def _first(self, marks: Any) -> Floats:
        return first_range(marks, self._ranges)

    def _measured(self, survey: Survey) -> Spans:
        heights = survey.terrain.heights[:, self._steps].repeat(SECTOR, 0)
        spread = self._spread - self._slope * survey.terrain.measured_to[:, None]
        return self._spans(heights, spread * (self._ranges > survey.terrain.measured_to[:, None]))

    def _spans(self, heights: Any, spread: Any) -> Spans:
        return self._panorama.spans(self._columns, self._distance, heights - self.height, spread)

    def _less_its_error(self, ranges: Floats, height_error: float) -> Floats:
        """A step, and what half a pixel and an error in height come to on the ground."""
        finite = np.minimum(ranges, self._max_range)
        return ranges - (STEP + (finite * self._half_pixel + height_error) / self.height) * finite

    def _search(self, ranges: Floats) -> None:
        """Finds the rays and steps that may be in view."""
        columns, distance, _ = self._lay(np.arange(0, len(ANGLES), SECTOR), ranges[::-SECTOR])
        in_view = self._panorama.spans(columns, distance, -self.height, 0.0).is_in_view
        if not in_view.any():
            raise no_ground(f" within {self._max_range:g} m")
        nearest = ranges[::-SECTOR][in_view.any(0)].min()
        self._steps = slice(steps_to(0.6 * nearest) - 1, len(ranges))  # a hill comes in sooner
        self.rays, self._ranges = fan_around(in_view.any(1)), ranges[self._steps]

    def _lay(self, rays: Any, ranges: Floats) -> tuple[Columns, Floats, Floats]:
        """Each step's column, its distance from the camera, and how far a slope may lift it."""
        angles = ANGLES[rays, None].astype(np.float32)
        x, y = np.cos(angles) * ranges - self._x, np.sin(angles) * ranges - self._y
        squared = x * x + y * y
        # The ground may tilt about the origin, or the camera about itself.
        lever = np.maximum(ranges, np.sqrt(squared + self.height**2))
        distance = np.maximum(np.sqrt(squared), self.height / 50)  # straight down has no column
        return self._panorama.columns(x, y), distance, self._slope * lever
