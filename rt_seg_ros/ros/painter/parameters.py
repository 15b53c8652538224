"""The lidar painter's parameters. docs/lidar.md has more on each."""

from dataclasses import dataclass, fields

from rt_seg_ros.core.fields import setting
from rt_seg_ros.ros.cameras import LensParameters

_TRANSFORM = "x y z qx qy qz qw, or a 3x4 matrix; empty for tf"


@dataclass(frozen=True)
class PainterParameters:
    cameras: str = setting("", "Names such as front,rear; empty for one camera")
    max_skew: float = setting(0.1, "0 to 10 seconds between two stamps", between=(0.0, 10.0))
    max_wait: float = setting(0.5, "0 to 10 seconds to wait for a mask", between=(0.0, 10.0))
    occlusion: bool = setting(True, "true to give 255 to points hidden from the camera, or false")
    deskew: bool = setting(True, "true to use the points' own times, or false")
    lidar_pose: str = setting("", f"In the odometry's child frame: {_TRANSFORM}")


@dataclass(frozen=True)
class ViewParameters(LensParameters):
    """`<camera>.<name>` sets one of these for one of several cameras."""

    lidar_to_camera: str = setting("", _TRANSFORM)


ALL = [*fields(PainterParameters), *fields(ViewParameters)]
