"""Where a scan's points would have been, had the lidar measured them all as the camera fired."""

from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of, stamp_text
from rt_seg_ros.geometry.trajectory import Trajectory, displacement
from rt_seg_ros.geometry.transforms import from_message, transformed


class Sweep(NamedTuple):
    """When a scan's points were measured."""

    first: int
    last: int
    progress: Any = None  # per point, 0 at `first` to 1 at `last`; None if these are the same


class Motion(NamedTuple):
    """Maps the first and the last point of a sweep into the lidar's frame at another moment."""

    first: Any
    last: Any
    progress: Any = None

    def apply(self, then: Any, points: Any) -> Any:
        """Move 3xN `points`, and `then` transform them."""
        moved = transformed(then @ self.first, points)
        if self.progress is not None:  # a scan is too short for the path to bend
            drift = transformed(then @ (self.last - self.first), points)
            drift *= self.progress
            moved += drift
        return moved


STILL = Motion(np.eye(4), np.eye(4))


class Odometry:
    """From messages with the fields of nav_msgs/Odometry. `frame` is the one that moves."""

    def __init__(self) -> None:
        self.frame = ""
        self._trajectory = Trajectory()
        self._stamp, self._reported, self._pose = 0, np.zeros((4, 4)), np.eye(4)

    def add(self, message: Any) -> None:
        stamp, pose, twist = stamp_of(message), message.pose.pose, message.twist.twist
        reported = from_message(pose.position, pose.orientation)
        speeds = np.array([(each.x, each.y, each.z) for each in (twist.linear, twist.angular)])
        if np.array_equal(reported, self._reported):  # wheel odometry may fill in speeds only
            step = np.nan_to_num(speeds, posinf=0, neginf=0) * (stamp - self._stamp) / NANOSECONDS
            self._pose = self._pose @ displacement(*step)
        else:
            self._pose = reported
        self.frame, self._stamp, self._reported = message.child_frame_id, stamp, reported
        self._trajectory.add(stamp, self._pose)

    def motion(self, sweep: Sweep, until: int, lidar_pose: Any) -> Motion:
        """`lidar_pose` is in `frame`."""
        poses = [self._trajectory.at(stamp) for stamp in (sweep.first, sweep.last, until)]
        if any(pose is None for pose in poses):
            raise InputError(
                f"the odometry, last stamped {stamp_text(self._stamp)}, does not cover the scan at "
                f"{stamp_text(sweep.first)}; check that it runs and shares the lidar's clock"
            )
        first, last, then = (pose @ lidar_pose for pose in poses)
        return Motion(np.linalg.solve(then, first), np.linalg.solve(then, last), sweep.progress)
