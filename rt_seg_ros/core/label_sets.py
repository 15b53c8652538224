"""What the values in a label or a mask mean."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, IGNORE, UNLABELLED, Classes, SegmentClass
from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.core.pixel_counts import count_values
from rt_seg_ros.core.yaml_files import read_mapping

_TEXT_VERSION = 1


@dataclass(frozen=True)
class LabelSet:
    name: str
    meanings: Mapping[int, SegmentClass | None]  # None: not labelled

    @classmethod
    def of(cls, classes: Classes) -> "LabelSet":
        """The set whose values are these classes' ids."""
        meanings: dict[int, SegmentClass | None] = {each.id: each for each in classes}
        name = {CITYSCAPES: "train_ids", CAMVID: "camvid_train_ids"}.get(classes, "the model's ids")
        return cls(name, meanings | {UNLABELLED: None})

    def as_text(self) -> str:
        """What a bag records beside masks in class ids; `from_text` reads it."""
        if self.name in LABEL_SETS:
            return self.name
        classes = [asdict(each) for each in self.classes]
        return json.dumps({"format_version": _TEXT_VERSION, "classes": classes})

    @classmethod
    def from_text(cls, text: str, origin: str) -> "LabelSet":
        if text in LABEL_SETS:
            return LABEL_SETS[text]
        try:
            recorded = json.loads(text)
            if recorded["format_version"] != _TEXT_VERSION:
                raise ValueError("another version")
            classes = [
                SegmentClass(
                    range(UNLABELLED).index(each["id"]),
                    str(each["name"]),
                    (each["color"][0] % 256, each["color"][1] % 256, each["color"][2] % 256),
                    tuple(map(str, each["covers"])),
                )
                for each in recorded["classes"]
            ]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"{origin} names no label set that this version knows; pack the bag again"
            ) from error
        return cls(f"the classes on {origin}", cls.of(tuple(classes)).meanings)

    @cached_property
    def classes(self) -> Classes:
        return tuple(sorted(filter(None, set(self.meanings.values())), key=lambda each: each.id))

    def unexplained(self, values: Mask) -> list[int]:
        present = np.flatnonzero(count_values(values))
        return [int(value) for value in present if value not in self.meanings]

    def check(self, values: Mask, origin: object) -> None:
        if unknown := self.unexplained(values):
            fitting = [name for name, each in LABEL_SETS.items() if not each.unexplained(values)]
            others = f"as label set, try {' or '.join([*fitting, 'a mapping file'])}"
            remedy = "add them there" if Path(self.name).exists() else others
            raise InputError(
                f"{origin} has the values {', '.join(map(str, unknown[:12]))}, which {self.name} "
                f"cannot explain; {remedy}"
            )

    def class_ids(self, values: Mask) -> Mask:
        table = np.full(256, UNLABELLED, np.uint8)
        for value, meaning in self.meanings.items():
            table[value] = meaning.id if meaning else UNLABELLED
        return table.take(values)


def _by_value(name: str, classes: Classes, names: str) -> LabelSet:
    by_name = {each.name: each for each in classes}
    meanings = {value: by_name.get(word) for value, word in enumerate(names.split())}
    return LabelSet(name, meanings | {UNLABELLED: None})


LABEL_SETS = {
    each.name: each
    for each in (
        LabelSet.of(CITYSCAPES),
        _by_value(
            "cityscapes",
            CITYSCAPES,
            """- - - - - - - road sidewalk - - building wall fence - - - pole - traffic_light
            traffic_sign vegetation terrain sky person rider car truck bus - - train motorcycle
            bicycle""",
        ),
        _by_value(
            "camvid",
            CAMVID,
            "sky building pole road sidewalk vegetation traffic_sign fence car person rider -",
        ),
        LabelSet.of(CAMVID),
    )
}


def find_label_set(name_or_file: str, model_classes: Classes) -> LabelSet:
    """A file maps each value to `ignore`, or to a class of Cityscapes or of the model."""
    if name_or_file in LABEL_SETS:
        return LABEL_SETS[name_or_file]
    path = Path(name_or_file).expanduser()
    if not path.is_file():
        raise SettingError(
            f"the label set is {name_or_file!r}; valid values: {', '.join(LABEL_SETS)}, "
            "or a mapping file"
        )
    known = {each.name: each for each in (*model_classes, *CITYSCAPES)}
    meanings: dict[int, SegmentClass | None] = {UNLABELLED: None}
    for value, name in read_mapping(path, as_text=True).items():
        if not (value.isdecimal() and int(value) <= UNLABELLED):
            raise SettingError(f"{path} has the key {value!r}; write lines such as `7: road`")
        if str(name).lower() != IGNORE:
            SettingError.unless_one_of(f"class {value} in {path}", name, [*known, IGNORE])
        meanings[int(value)] = known.get(name)
    return LabelSet(str(path), meanings)
