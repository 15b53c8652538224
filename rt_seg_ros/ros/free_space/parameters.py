"""The free-space node's parameters. docs/free-space.md has more on each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields

from rt_seg_ros.core.classes import UNLABELLED, USUAL_NAMES, plain
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import setting
from rt_seg_ros.geometry.rays import Limits
from rt_seg_ros.ros.cameras import LensParameters
from rt_seg_ros.ros.spelling import is_slip

_MAX_GRID_SIDE = 2000  # cells
_POSE = "in ground_frame: x y z qx qy qz qw, or a 3x4 matrix; empty for tf"


@dataclass(frozen=True)
class FreeSpaceParameters(LensParameters):
    drivable: str = setting("road", "Class names or ids, such as road,sidewalk")
    ground_frame: str = setting("base_link", "A level frame that moves with the vehicle")
    ground_height: float = setting(
        0.0, "-100 to 100 metres: the ground's z in ground_frame", between=(-100.0, 100.0)
    )
    camera_pose: str = setting("", f"The optical frame {_POSE}")
    slope_tolerance: float = setting(
        2.0, "0 to 20 degrees of slope and pitch; 0 for flat ground", between=(0.0, 20.0)
    )
    max_range: float = setting(30.0, "0.5 to 200 metres", between=(0.5, 200.0))
    resolution: float = setting(0.1, "0.01 to 2 metres a cell", between=(0.01, 2.0))
    cloud_pose: str = setting("", f"The cloud's frame {_POSE}")
    obstacle_height: float = setting(
        0.25,
        "0.02 to 5 metres above the ground, from which a point ends a ray",
        between=(0.02, 5.0),
    )
    clearance: float = setting(
        3.0, "0.05 to 100 metres; points higher up are driven under", between=(0.05, 100.0)
    )
    vehicle_box: str = setting("", "x_min x_max y_min y_max in ground_frame, or empty")
    deskew: bool = setting(True, "true to use the points' own times, or false")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ground_frame.strip("/ "):
            raise SettingError("ground_frame is empty; name a frame, such as base_link")
        if 2 * self.max_range > _MAX_GRID_SIDE * self.resolution:
            raise SettingError(
                f"max_range {self.max_range:g} at resolution {self.resolution:g} is a grid of over "
                f"{_MAX_GRID_SIDE} cells a side; lower max_range or raise resolution"
            )
        if self.clearance <= self.obstacle_height:
            raise SettingError(
                f"clearance {self.clearance:g} is not above obstacle_height "
                f"{self.obstacle_height:g}, so no point would end a ray; raise clearance"
            )
        self._vehicle_sides()
        for word in self._drivable_words():  # any other name may be in the weights' own table
            is_misspelt = not is_usual(word) and any(is_slip(word, x) for x in USUAL_NAMES.values())
            if is_misspelt or not word.strip("-0123456789"):
                self._id_of(word, USUAL_NAMES)

    def drivable_ids(self, names: Mapping[int, str]) -> list[int]:
        return [self._id_of(word, names) for word in self._drivable_words()]

    def limits(self) -> Limits:
        heights = self.obstacle_height, self.clearance
        return Limits(self.max_range, self.slope_tolerance, *heights, self._vehicle_sides())

    def _vehicle_sides(self) -> tuple[float, ...]:
        try:
            sides = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", self.vehicle_box)))
            if not sides or (len(sides) == 4 and sides[0] < sides[1] and sides[2] < sides[3]):
                return sides
        except ValueError:
            pass
        raise SettingError(
            f"vehicle_box is {self.vehicle_box!r}; valid values: x_min x_max y_min y_max in "
            'metres, such as "-1 3.5 -1 1", or empty'
        )

    def _drivable_words(self) -> list[str]:
        return [word.strip() for word in re.split("[,+]", self.drivable)]

    @staticmethod
    def _id_of(word: str, names: Mapping[int, str]) -> int:
        ids = {spelt(name): number for spelt in (plain, str) for number, name in names.items()}
        number = int(word) if word.isdecimal() else ids.get(word, ids.get(plain(word), UNLABELLED))
        if number >= UNLABELLED:
            valid = ", ".join(names.values())
            raise SettingError(
                f"drivable has {word!r}; valid values: {valid}, or ids from 0 to 254"
            )
        return number


def is_usual(name: str) -> bool:
    """Whether the bundled weights have this class."""
    return plain(name) in USUAL_NAMES.values()


ALL = fields(FreeSpaceParameters)
