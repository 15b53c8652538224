"""Where a scan's points would have been, had the lidar measured them all as the camera fired."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of, stamp_text
from rt_seg_ros.geometry.trajectory import Trajectory, displacement
from rt_seg_ros.geometry.transforms import from_message, transformed

# Each pair is in metres and in radians.
_JITTER = np.array([0.2, 0.035])
_ACCELERATION = np.array([10.0, 4.0])
_TOP_SPEEDS = np.array([70.0, 3.0])
_STAMP_ERROR, _LONGEST_DISORDER = 0.01, 0.25  # seconds
_AFTER_A_JUMP, _POSES_AFTER_A_JUMP = 3 * NANOSECONDS // 10, 3  # until it is trusted again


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
    """From messages with the fields of nav_msgs/Odometry. `frame` is the one that moves.

    A pose that the earlier ones do not lead to is a jump, across which no motion can be told.
    """

    def __init__(self) -> None:
        self.frame = ""
        self._trajectory = Trajectory()
        self._stamp, self._reported, self._pose = 0, np.zeros((4, 4)), np.eye(4)
        self._frames: tuple[str, str] | None = None
        self._speeds = np.zeros((2, 3))
        self._jump, self._jumped_at, self._since_jump = "", 0, 0

    def add(self, message: Any) -> None:
        stamp, pose, twist = stamp_of(message), message.pose.pose, message.twist.twist
        reported = now = from_message(pose.position, pose.orientation)
        speeds = np.array([(each.x, each.y, each.z) for each in (twist.linear, twist.angular)])
        speeds, seconds = np.where(np.isfinite(speeds), speeds, 0), self._seconds_to(stamp)
        if np.array_equal(reported, self._reported):  # wheel odometry may fill in speeds only
            now = self._pose @ displacement(*speeds * seconds)
        frames = message.header.frame_id, message.child_frame_id
        self._since_jump += 1
        if self._frames and (jump := self._jump_to(now, stamp, speeds, frames)):
            self._jump, self._jumped_at, self._since_jump = jump, stamp, 0
            self._trajectory = Trajectory()
        self._frames, self._stamp, self._speeds = frames, stamp, speeds
        self.frame, self._reported, self._pose = frames[1], reported, now
        self._trajectory.add(stamp, now)

    def motion(self, sweep: Sweep, until: int, lidar_pose: Any) -> Motion:
        """`lidar_pose` is in `frame`."""
        since = min(sweep.first, until) - self._jumped_at
        distrust = _AFTER_A_JUMP if self._since_jump >= _POSES_AFTER_A_JUMP else 2 * NANOSECONDS
        if self._jump and since < distrust:
            raise InputError(
                f"the odometry {self._jump}; it was reset, or two sources share its topic"
            )
        poses = [self._trajectory.at(stamp) for stamp in (sweep.first, sweep.last, until)]
        if any(pose is None for pose in poses):
            raise InputError(
                f"the odometry, last stamped {stamp_text(self._stamp)}, does not cover the scan at "
                f"{stamp_text(sweep.first)}; check that it runs and shares the lidar's clock"
            )
        first, last, then = (pose @ lidar_pose for pose in poses)
        return Motion(np.linalg.solve(then, first), np.linalg.solve(then, last), sweep.progress)

    def _seconds_to(self, stamp: int) -> float:
        return (stamp - self._stamp) / NANOSECONDS

    def _jump_to(self, pose: Any, stamp: int, speeds: Any, frames: tuple[str, str]) -> str | None:
        if frames != self._frames:
            return f"changed its frames to {frames[0]!r} and {frames[1]!r}"
        if self._seconds_to(stamp) < -_LONGEST_DISORDER:
            return "went back in time"
        seconds, expected = abs(self._seconds_to(stamp)), self._trajectory.at(stamp)
        fastest = np.linalg.norm([speeds, self._speeds], axis=2).max(0)
        allowed = _JITTER + _ACCELERATION * seconds**2 + fastest * _STAMP_ERROR
        if expected is None:  # only the speeds tell, if it gives any
            expected = self._pose
            allowed += (1.5 * fastest if fastest.any() else _TOP_SPEEDS) * seconds
        else:
            allowed += np.linalg.norm(speeds - self._speeds, axis=1) * seconds
        error = np.linalg.solve(expected, pose)
        shift, turn = np.linalg.norm(error[:3, 3]), np.linalg.norm(cv2.Rodrigues(error[:3, :3])[0])
        if shift > allowed[0] or turn > allowed[1]:
            return f"jumped by {shift:.1f} m and {np.degrees(turn):.0f} degrees"
        return None
