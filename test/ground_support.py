"""Free space without ROS."""

import numpy as np

from lidar_support import camera
from rt_seg_ros.geometry.grid import Grid
from rt_seg_ros.geometry.ground import GroundView
from rt_seg_ros.geometry.obstacles import survey
from rt_seg_ros.geometry.rays import RAYS, Limits
from scene_support import ROAD, optical

AHEAD, WIDE_OPEN = RAYS // 2, (-np.inf, np.inf)
FORWARD = optical(0, 0, 1.4)
GRID, LIMITS = Grid(30, 0.1), Limits(30, 2, 0.25, 3)
X, Y = np.meshgrid(*[GRID.corner + 0.1 * (np.arange(GRID.side) + 0.5)] * 2)


def look(
    mask, pose=FORWARD, drivable=(ROAD,), slope_tolerance=2, cloud=None, limits=LIMITS, **lens
):
    """`cloud` is 3xN, from a lidar about 1.8 m up."""
    rows = np.flatnonzero(mask.min(1) < 255)[-1] + 1
    view = GroundView(camera(**lens), pose, limits._replace(slope_tolerance=slope_tolerance), rows)
    found = None if cloud is None else survey(cloud, view.rays, limits, 1.8)
    return view, view.reach(mask, drivable, found)
