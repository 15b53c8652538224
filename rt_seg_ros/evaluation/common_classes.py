"""The classes in which labels and models of different detail can be compared."""

from collections.abc import Iterable

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import SegmentClass
from rt_seg_ros.core.label_sets import LabelSet


class CommonClasses:
    """A class that any party merges into a coarser one is merged for all."""

    def __init__(self, label_sets: Iterable[LabelSet]) -> None:
        everyone = [each for label_set in label_sets for each in label_set.classes]
        self.merged_into = {fine: each.name for each in everyone for fine in each.covers}
        kept = {each.name: each for each in everyone if each.name not in self.merged_into}
        by_id = sorted(kept.values(), key=lambda each: each.id)
        self.classes = tuple(SegmentClass(n, each.name, each.color) for n, each in enumerate(by_id))
        self.none = len(self.classes)  # the index of "not labelled" and of "no prediction"

    def table(self, label_set: LabelSet) -> Mask:
        """From each value of `label_set` to an index into `classes`."""
        indices = {each.name: each.id for each in self.classes}
        table = np.full(256, self.none, np.uint8)
        for value, meaning in label_set.meanings.items():
            if meaning:
                table[value] = indices[self.merged_into.get(meaning.name, meaning.name)]
        return table
