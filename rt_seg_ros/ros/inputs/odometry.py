"""The lidar's motion, from the vehicle's odometry."""

from collections.abc import Callable
from typing import Any

from nav_msgs import msg as nav_msgs
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.clouds import sweep_of
from rt_seg_ros.geometry.motion import STILL, Motion, Odometry, Sweep
from rt_seg_ros.ros.levels import Level
from rt_seg_ros.ros.subscription import MatchingSubscription
from rt_seg_ros.ros.troubles import Troubles


class LidarMotion:
    """What it cannot compensate it leaves as it is, with a warning if there is odometry."""

    def __init__(self, node: Node, troubles: Troubles, *, deskew: bool) -> None:
        self._deskew, self._troubles = deskew, troubles
        self._odometry: Odometry | None = None
        self._feed = MatchingSubscription(node, nav_msgs.Odometry, "odom", self._add, depth=50)
        self.state = f"no odometry on {self._feed.topic}"

    def sweep(self, cloud: PointCloud2, points: Any) -> Sweep:
        try:
            if self._odometry and self._deskew:
                return sweep_of(cloud, points)
        except InputError as error:
            self._troubles.note("times", Level.WARN, f"A cloud's times are not used: {error}")
        return Sweep(stamp_of(cloud), stamp_of(cloud))

    def until(self, stamp: int, sweep: Sweep, mount: Callable[[str], Any]) -> Motion:
        """`mount` gives the lidar's pose in the odometry's moving frame."""
        if not self._odometry:
            return STILL
        try:
            motion = self._odometry.motion(sweep, stamp, mount(self._odometry.frame))
        except InputError as error:
            self.state = "not compensated"
            self._troubles.note("motion", Level.WARN, f"Motion is not compensated: {error}")
            return STILL
        self.state = "compensated per scan" if sweep.progress is None else "compensated per point"
        return motion

    def _add(self, message: nav_msgs.Odometry) -> None:
        self._odometry = self._odometry or Odometry()
        try:
            self._odometry.add(message)
        except InputError as error:
            self._troubles.note("odometry", Level.WARN, f"Skipped an odometry message: {error}")
