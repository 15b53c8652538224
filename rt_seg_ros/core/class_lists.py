"""The `classes` list that describes a user's data set or ONNX file."""

import re
from colorsys import hsv_to_rgb
from pathlib import Path
from typing import Any

from rt_seg_ros.core.classes import (
    CITYSCAPES,
    IGNORE,
    ROAD_SCENE,
    UNLABELLED,
    Classes,
    SegmentClass,
)
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.label_sets import LabelSet

Color = tuple[int, int, int]

_KEYS = ("name", "color", "value", "id", "covers")


class ClassList:
    """From YAML that was read as text. An entry's position is its default value and id."""

    def __init__(self, entries: object, path: Path, fewest: int = 2) -> None:
        self.path = path
        self.is_named = isinstance(entries, str) and entries.lower() == "cityscapes"
        if self.is_named:
            entries = [{"name": each.name, "color": list(each.color)} for each in CITYSCAPES]
        if not isinstance(entries, list):
            raise SettingError(f"{path} lists no classes; write, say, `classes: [soil, crop]`")
        if len(entries) > UNLABELLED:
            raise SettingError(f"{path} lists {len(entries)} classes; the limit is {UNLABELLED}")
        meanings: dict[int, SegmentClass | None] = {}
        self.value_of_color: dict[Color, int] = {}
        for position, entry in enumerate(entries):
            entry = entry if isinstance(entry, dict) else {"name": entry}
            value = self._byte(entry.get("value", position), "value")
            self._refuse_repeat("value", value, meanings)
            meanings[value] = self._meaning(entry, position)
            if "color" in entry:
                self._refuse_repeat("color", self._color(entry["color"]), self.value_of_color)
                self.value_of_color[self._color(entry["color"])] = value
        self.classes: Classes = tuple(filter(None, meanings.values()))  # in the listed order
        self.ids = tuple(each.id if each else UNLABELLED for each in meanings.values())
        for count, each in enumerate(self.classes):
            self._refuse_repeat("name", each.name, [seen.name for seen in self.classes[:count]])
            self._refuse_repeat("id", each.id, [seen.id for seen in self.classes[:count]])
        if len(self.classes) < fewest:
            raise SettingError(f"{path} lists fewer than two classes; list the background too")
        self.label_set = LabelSet(str(path), {UNLABELLED: None} | meanings)

    def _meaning(self, entry: dict[str, Any], position: int) -> SegmentClass | None:
        for key in entry:
            SettingError.unless_one_of(f"a key of class {position} in {self.path}", key, _KEYS)
        name, covers = entry.get("name"), entry.get("covers", [])
        if not (isinstance(name, str) and name and isinstance(covers, list)):
            raise SettingError(
                f"class {position} in {self.path} is not valid; write `- name: road`"
            )
        if name.lower() == IGNORE:
            return None
        color = self._color(entry["color"]) if "color" in entry else default_color(name, position)
        class_id = self._byte(entry.get("id", position), "id", highest=UNLABELLED - 1)
        return SegmentClass(class_id, name, color, tuple(map(str, covers)))

    def _color(self, given: object) -> Color:
        if not (isinstance(given, list) and len(given) == 3):
            raise SettingError(f"{self.path} has the color {given!r}; write it as [255, 128, 0]")
        red, green, blue = (self._byte(part, "color") for part in given)
        return red, green, blue

    def _byte(self, given: object, key: str, highest: int = 255) -> int:
        if not (re.fullmatch(r"\d{1,9}", str(given)) and int(str(given)) <= highest):
            raise SettingError(f"{self.path} has the {key} {given!r}; valid: 0 to {highest}")
        return int(str(given))

    def _refuse_repeat(self, key: str, value: object, earlier: Any) -> None:
        if value in earlier:
            raise SettingError(f"{self.path} has the {key} {value} twice; give each class its own")


def as_entries(classes: Classes) -> list[dict[str, Any]]:
    """What `ClassList` reads back as these classes, with their ids as values."""
    return [
        {"name": each.name, "value": each.id, "id": each.id, "color": list(each.color)}
        | ({"covers": list(each.covers)} if each.covers else {})
        for each in classes
    ]


def default_color(name: str, position: int) -> Color:
    """The usual one for a class of ours; otherwise hues a golden angle apart."""
    red, green, blue = (round(255 * part) for part in hsv_to_rgb(position * 0.382 % 1, 0.75, 0.95))
    return {each.name: each.color for each in ROAD_SCENE}.get(name, (red, green, blue))
