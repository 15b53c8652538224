"""What the nodes' parameters say of cameras. Each name in `cameras` prefixes one's topics."""

import re
from dataclasses import dataclass

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import setting

TOPIC_PART = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_FIELD_OF_VIEW = "5 to 170 degrees across, for a camera without CameraInfo; else 0"


@dataclass(frozen=True)
class LensParameters:
    rectified: bool = setting(False, "true if the segmented image is rectified, else false")
    field_of_view: float = setting(0.0, _FIELD_OF_VIEW, between=(0.0, 170.0))

    def __post_init__(self) -> None:
        if 0 < self.field_of_view < 5:  # it is in radians, as in Gazebo
            raise SettingError(
                f"field_of_view is {self.field_of_view:g}; valid values: {_FIELD_OF_VIEW}"
            )


def camera_names(cameras: str) -> list[str]:
    """One camera's name is empty."""
    names = [name.strip() for name in cameras.split(",")]
    valid = all(map(TOPIC_PART.fullmatch, names))
    if names != [""] and not (valid and len(set(names)) == len(names)):
        raise SettingError(
            f"cameras is {cameras!r}; valid values: distinct names of letters, digits and _, "
            "such as front,rear"
        )
    return names


def camera_topic(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic
