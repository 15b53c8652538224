"""The classes in which labels and models of different names and detail can be compared."""

from collections.abc import Sequence

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import OBSTACLE, Classes, SegmentClass
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet


class CommonClasses:
    """A class that any party, or `coarser`, merges into another is merged for all.

    Only the classes that every party then has are scored. The rest stay in `classes`, because
    calling one of their pixels by a scored class's name is still a mistake.
    """

    def __init__(self, label_sets: Sequence[LabelSet], coarser: Classes = ()) -> None:
        everyone = [each for label_set in label_sets for each in label_set.classes]
        self.merged_into = _merges([*everyone, *coarser])
        by_name = {each.name: each for each in (*coarser, *everyone)}
        kept = {name: by_name[name] for name in map(self._name_of, everyone)}
        by_id = sorted(kept.values(), key=lambda each: each.id)
        self.classes = tuple(SegmentClass(n, each.name, each.color) for n, each in enumerate(by_id))
        self.none = len(self.classes)  # the index of "not labelled" and of "no prediction"
        known = [{self._name_of(each) for each in label_set.classes} for label_set in label_sets]
        self.shared = [each.name for each in self.classes if all(each.name in k for k in known)]
        self.left_out = [each.name for each in self.classes if each.name not in self.shared]

    def table(self, label_set: LabelSet) -> Mask:
        """From each value of `label_set` to an index into `classes`."""
        indices = {each.name: each.id for each in self.classes}
        table = np.full(256, self.none, np.uint8)
        for value, meaning in label_set.meanings.items():
            if meaning:
                table[value] = indices[self._name_of(meaning)]
        return table

    def _name_of(self, given: SegmentClass) -> str:
        return self.merged_into.get(given.name, given.name)


def with_obstacle(label_set: LabelSet) -> LabelSet:
    """The bundled weights publish it beside any of the built-in sets' values."""
    if label_set.name not in LABEL_SETS:
        return label_set
    return LabelSet(label_set.name, {OBSTACLE.id: OBSTACLE, **label_set.meanings})


def _merges(classes: Sequence[SegmentClass]) -> dict[str, str]:
    """From each finer class to the coarsest that holds it, also by way of others."""
    merged: dict[str, str] = {}
    for each in classes:
        for fine in each.covers:
            coarse, absorbed = merged.get(each.name, each.name), merged.get(fine, fine)
            if absorbed != coarse:
                merged = {key: coarse if to == absorbed else to for key, to in merged.items()}
                merged[absorbed] = coarse
    return merged
