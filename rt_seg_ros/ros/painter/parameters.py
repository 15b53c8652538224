"""The lidar painter's parameters. docs/lidar.md has more on each."""

from dataclasses import dataclass

from rt_seg_ros.ros.declaring import parameter


@dataclass(frozen=True)
class PainterParameters:
    max_skew: float = parameter(0.1, "0 to 10 seconds between two stamps", between=(0.0, 10.0))
    max_wait: float = parameter(0.5, "0 to 10 seconds to wait for a mask", between=(0.0, 10.0))
    rectified: bool = parameter(False, "true if the segmented image is rectified, else false")
    lidar_to_camera: str = parameter("", "x y z qx qy qz qw, or a 3x4 matrix; empty for /tf_static")
