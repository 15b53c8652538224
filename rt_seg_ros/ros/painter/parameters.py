"""The lidar painter's parameters. docs/lidar.md has more on each."""

from dataclasses import dataclass, fields

from rt_seg_ros.ros.declaring import parameter

_TRANSFORM = "x y z qx qy qz qw, or a 3x4 matrix; empty for tf"


@dataclass(frozen=True)
class PainterParameters:
    cameras: str = parameter("", "Names such as front,rear; empty for one camera")
    max_skew: float = parameter(0.1, "0 to 10 seconds between two stamps", between=(0.0, 10.0))
    max_wait: float = parameter(0.5, "0 to 10 seconds to wait for a mask", between=(0.0, 10.0))
    occlusion: bool = parameter(True, "true to give 255 to points hidden from the camera, or false")
    deskew: bool = parameter(True, "true to use the points' own times, or false")
    lidar_pose: str = parameter("", f"In the odometry's child frame: {_TRANSFORM}")


@dataclass(frozen=True)
class ViewParameters:
    """`<camera>.<name>` sets one of these for one of several cameras."""

    rectified: bool = parameter(False, "true if the segmented image is rectified, else false")
    lidar_to_camera: str = parameter("", _TRANSFORM)


ALL = [*fields(PainterParameters), *fields(ViewParameters)]
