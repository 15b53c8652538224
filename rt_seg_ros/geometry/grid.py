"""The free ground as the cells of an OccupancyGrid."""

from typing import Any

import cv2
import numpy as np

from rt_seg_ros.geometry.rays import ANGLES, RAY_ANGLE, RAYS, Reach

UNKNOWN, FREE, OCCUPIED = -1, 0, 100

_SAME_EDGE = 0.08  # of their range; two neighbouring ends that differ more are on two things


class Grid:
    """A square around the origin. Rows run along x, and the first cell is at x = y = `corner`."""

    def __init__(self, max_range: float, resolution: float) -> None:
        self.resolution, self.side = resolution, 2 * int(np.ceil(round(max_range / resolution, 6)))
        self.corner = -self.side / 2 * resolution
        centres = self.corner + (np.arange(self.side) + 0.5) * resolution
        x, y = np.meshgrid(centres, centres)
        ranges = np.hypot(x, y).ravel()
        wedges = ((np.arctan2(y, x).ravel() + np.pi) / RAY_ANGLE).astype(np.intp) % RAYS
        # Sorted by the wedge between two rays, then by range, the free cells are one run a wedge.
        self._wedge_span = 2 * self.side * resolution
        keys = wedges * self._wedge_span + ranges
        self._order = keys.argsort()
        self._keys = keys[self._order]

    def cells(self, reach: Reach) -> Any:
        cells = np.full((self.side, self.side), UNKNOWN, np.int8)
        cells.reshape(-1)[self._free(reach)] = FREE
        cv2.polylines(cells, self._edges(reach), False, OCCUPIED, lineType=cv2.LINE_4)
        return cells

    def _free(self, reach: Reach) -> Any:
        """The cells at whose centres both rays of their wedge saw drivable ground."""
        near = np.maximum(reach.start, np.roll(reach.start, -1))
        far = np.minimum(reach.end, np.roll(reach.end, -1))
        (wedges,) = np.nonzero(near < far)
        first, last = (
            self._keys.searchsorted(wedges * self._wedge_span + each[wedges])
            for each in (near, far)
        )
        counts = last - first
        runs = np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts)
        return self._order.take(runs)

    def _edges(self, reach: Reach) -> Any:
        """A line from each blocked ray's end to its neighbour's, so that no path leaks through."""
        edge = reach.edge
        (rays,) = np.nonzero(~np.isnan(edge))
        beside = (rays + 1) % RAYS
        is_near = abs(edge[beside] - edge[rays]) < _SAME_EDGE * edge[rays]
        pairs = np.stack([rays, np.where(is_near, beside, rays)], 1)
        ends = np.stack([np.cos(ANGLES[pairs]), np.sin(ANGLES[pairs])], 2) * edge[pairs, None]
        return ((ends - self.corner) / self.resolution).astype(np.int32)
