"""Gives ids to the class names in a labelling tool's export."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rt_seg_ros.core.class_lists import ClassList, default_color
from rt_seg_ros.core.classes import (
    CITYSCAPES,
    OBSTACLE,
    ROAD_SCENE,
    UNLABELLED,
    SegmentClass,
    plain,
)
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.sources.datasets.contents import Contents

CLASS_FILE = "classes.yaml"
BACKGROUND = "background"
_NO_CLASS = ("ignore", "unlabeled", "unlabelled", "void")
_SLIVERS = 0.005  # of a frame: what correcting a label by hand leaves undrawn
_SPELLINGS = {  # of our classes, in sets of boxes
    spelling: name
    for name, spellings in {
        "person": "pedestrian pedestrians people persons human",
        "rider": "riders cyclist biker",
        "car": "cars",
        "truck": "trucks lorry",
        "bus": "buses",
        "motorcycle": "motor motorbike motorcycles",
        "bicycle": "bike bicycles",
        "traffic_light": "trafficlight traffic_lights traffic_signal",
        "traffic_sign": "trafficsign traffic_signs road_sign",
    }.items()
    for spelling in spellings.split()
}

log = logging.getLogger(__name__)


def read_class_file(root: Path) -> dict[str, Any]:
    path = root / CLASS_FILE
    return read_mapping(path, as_text=True) if path.is_file() else {}


def label_set_of(names: Mapping[int, str], root: Path, *, respell: bool = False) -> LabelSet:
    """Our classes keep their ids and the others count on, unless classes.yaml says else."""
    listed = read_class_file(root).get("classes")
    classes = ClassList(listed, root / CLASS_FILE, fewest=1).classes if listed else ROAD_SCENE
    known = {plain(each.name): each for each in classes}
    meanings: dict[int, SegmentClass | None] = {UNLABELLED: None}
    for value, name in names.items():
        key = plain(name)
        if respell and key not in known and _SPELLINGS.get(key) in known:
            key = _SPELLINGS[key]
        if key not in known and key not in _NO_CLASS and not listed:
            own_name = BACKGROUND if key == BACKGROUND else name.strip()
            own_id = len(CITYSCAPES) + len(known) - len(ROAD_SCENE)
            known[key] = SegmentClass(own_id, own_name, default_color(own_name, own_id))
        if key not in known and key not in (BACKGROUND, *_NO_CLASS):
            raise InputError(f"{root / CLASS_FILE} lacks the export's class {name!r}; add it there")
        if not key:
            raise InputError(f"{root} has a class without a name; name it in the labelling tool")
        meanings[value] = known.get(key)
    if len(known) > UNLABELLED or max(meanings) > UNLABELLED:
        raise InputError(f"{root} has more classes than ids up to {OBSTACLE.id}; merge some")
    return LabelSet(str(root), meanings)


def without_unused_background(contents: Contents, root: Path) -> LabelSet:
    """CVAT lists a background whether or not it is one, and so does every export of `pick`."""
    label_set = contents.label_set
    background = next((each for each in label_set.classes if each.name == BACKGROUND), None)
    if not background or read_class_file(root).get("classes") or len(label_set.classes) < 2:
        return label_set
    if not set(label_set.classes) >= set(CITYSCAPES):  # which leave nothing for a background
        values = [value for value, each in label_set.meanings.items() if each == background]
        for label in contents.labels.values():
            with suppress(InputError, OSError):  # it is named when the labels are read
                if label.read and np.isin(label.read(), values).mean() > _SLIVERS:
                    return label_set
    log.info("The background of %s is no class, so its pixels are unlabelled", root)

    def renumbered(each: SegmentClass | None) -> SegmentClass | None:
        if each is None or (new_id := id_without(each, background)) == each.id:
            return each
        if new_id == UNLABELLED:
            return None
        return replace(each, id=new_id, color=default_color(each.name, new_id))

    return LabelSet(label_set.name, {n: renumbered(each) for n, each in label_set.meanings.items()})


def id_without(each: SegmentClass, removed: SegmentClass) -> int:
    """Later classes move up into the gap, but for ours, whose ids are fixed."""
    if each == removed:
        return UNLABELLED
    return each.id - (each.id > removed.id and each not in ROAD_SCENE)


class DrawnClasses:
    """For exports that hold shapes: the value to paint each name with."""

    def __init__(
        self, names: list[str], root: Path, *, has_boxes: bool = False, has_masks: bool = True
    ) -> None:
        if read_class_file(root).get("classes"):
            names = [*names, BACKGROUND]  # a class only if that file lists it
        self.value_of = {name: value for value, name in enumerate(dict.fromkeys(names))}
        meant = {  # a detector's class `background` stands for no object
            value: name if has_masks or plain(name) != BACKGROUND else _NO_CLASS[0]
            for name, value in self.value_of.items()
        }
        self.label_set = label_set_of(meant, root, respell=has_boxes)
        background = [each for each in self.label_set.classes if plain(each.name) == BACKGROUND]
        values = [n for n, meaning in self.label_set.meanings.items() if meaning in background]
        self.undrawn = values[0] if values else UNLABELLED
