"""The free-space node's parameters. docs/free-space.md has more on each."""

import re
from dataclasses import dataclass, fields

from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import setting

_MAX_GRID_SIDE = 2000  # cells


@dataclass(frozen=True)
class FreeSpaceParameters:
    drivable: str = setting("road", "Class names or ids, such as road,sidewalk")
    ground_frame: str = setting("base_link", "A level frame that moves with the vehicle")
    ground_height: float = setting(
        0.0, "-100 to 100 metres: the ground's z in ground_frame", between=(-100.0, 100.0)
    )
    camera_pose: str = setting(
        "", "The optical frame in ground_frame: x y z qx qy qz qw, or a 3x4 matrix; empty for tf"
    )
    rectified: bool = setting(False, "true if the segmented image is rectified, else false")
    max_range: float = setting(30.0, "0.5 to 200 metres", between=(0.5, 200.0))
    resolution: float = setting(0.1, "0.01 to 2 metres a cell", between=(0.01, 2.0))

    def __post_init__(self) -> None:
        if not self.ground_frame.strip("/ "):
            raise SettingError("ground_frame is empty; name a frame, such as base_link")
        if 2 * self.max_range > _MAX_GRID_SIDE * self.resolution:
            raise SettingError(
                f"max_range {self.max_range:g} at resolution {self.resolution:g} is a grid of over "
                f"{_MAX_GRID_SIDE} cells a side; lower max_range or raise resolution"
            )

    def drivable_ids(self, id_of: dict[str, int]) -> list[int]:
        ids = []
        for word in map(str.strip, re.split("[,+]", self.drivable)):
            ids.append(int(word) if word.isdecimal() else id_of.get(word, UNLABELLED))
            if ids[-1] >= UNLABELLED:
                raise SettingError(
                    f"drivable has {word!r}; valid values: {', '.join(id_of)}, or ids from 0 to 254"
                )
        return ids


ALL = fields(FreeSpaceParameters)
