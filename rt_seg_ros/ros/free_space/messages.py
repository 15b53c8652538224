"""The free ground as a LaserScan and as an OccupancyGrid."""

from array import array

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from rt_seg_ros.geometry.grid import Grid
from rt_seg_ros.geometry.ground import GroundView
from rt_seg_ros.geometry.rays import ANGLES, RAY_ANGLE, Reach


def scan_message(header: Header, reach: Reach, view: GroundView | None) -> LaserScan:
    """Without a view, it goes all the way round."""
    rays = view.scanned if view else slice(None)
    scan = LaserScan(
        header=header,
        angle_min=float(ANGLES[rays][0]),
        angle_max=float(ANGLES[rays][-1]),
        angle_increment=RAY_ANGLE,
        range_min=reach.range_min,
        range_max=reach.range_max,
    )
    scan.ranges = array("f", reach.ranges[rays].tobytes())
    return scan


def grid_message(header: Header, reach: Reach, grid: Grid, height: float) -> OccupancyGrid:
    message = OccupancyGrid(header=header)
    message.data = array("b", grid.cells(reach).tobytes())
    info, corner = message.info, message.info.origin.position
    info.map_load_time, info.resolution = header.stamp, grid.resolution
    info.width = info.height = grid.side
    corner.x, corner.y, corner.z = grid.corner, grid.corner, height
    return message
