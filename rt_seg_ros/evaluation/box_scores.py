"""Scores of masks against boxes, in percent: how many objects are found, and how precisely."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.pixel_counts import count_values
from rt_seg_ros.evaluation.common_classes import CommonClasses

_FOUND_FROM = 1 / 5  # of a box's pixels
_LEAST_SIDE = defaultdict(lambda: 24, traffic_light=15, traffic_sign=15)  # of a square box
_MARGIN = 3  # pixels around a box


class BoxScores:
    """For the classes that the model has and that had a box. `common` may merge them further."""

    def __init__(
        self, set_classes: Classes, model_classes: Classes, common: CommonClasses | None = None
    ) -> None:
        boxed, model = LabelSet.of(set_classes), LabelSet.of(model_classes)
        self._common = common or CommonClasses([boxed, model])
        self._box_table, self._mask_table = self._common.table(boxed), self._common.table(model)
        self._least_area = {each.id: _LEAST_SIDE[each.name] ** 2 for each in set_classes}
        self._counted: Counter[int] = Counter()  # boxes, by index of the common class
        self._found: Counter[int] = Counter()
        self._near: Counter[int] = Counter()  # pixels
        self._pixels = np.zeros(256, np.int64)

    def add(self, boxes: Iterable[Box], mask: Mask) -> None:
        """All the boxes of one frame, and the model's mask at that frame's size."""
        classes = cv2.LUT(mask, self._mask_table)
        self._pixels += count_values(classes)
        by_class = defaultdict(list)
        for box in boxes:
            by_class[int(self._box_table[box.class_id])].append(box)
        for index, alike in by_class.items():
            is_called = classes == index
            is_near = np.zeros_like(is_called)
            for box in alike:
                is_near[_region(box, _MARGIN)] = True
                area = (box.right - box.left) * (box.bottom - box.top)
                if area >= self._least_area[box.class_id]:
                    inside = is_called[_region(box)]
                    self._counted[index] += 1
                    self._found[index] += bool(inside.any() and inside.mean() >= _FOUND_FROM)
            self._near[index] += int(np.count_nonzero(is_called & is_near))

    @property
    def objects(self) -> dict[str, int]:
        """How many boxes are large enough to count in `found`."""
        return {name: self._counted[n] for n, name in self._scored if self._counted[n]}

    @property
    def found(self) -> dict[str, float]:
        """The share of those boxes of which a fifth has the box's class."""
        counted = [(n, name) for n, name in self._scored if self._counted[n]]
        return {name: float(100 * self._found[n] / self._counted[n]) for n, name in counted}

    @property
    def precise(self) -> dict[str, float]:
        """The share of a class's pixels in or beside one of its boxes; 0 if it has no pixels."""
        return {
            name: float(100 * self._near[n] / max(self._pixels[n], 1)) for n, name in self._scored
        }

    @property
    def _scored(self) -> list[tuple[int, str]]:
        shared = [each for each in self._common.classes if each.name in self._common.shared]
        return [(each.id, each.name) for each in shared if each.id in self._near]


def _region(box: Box, margin: int = 0) -> tuple[slice, slice]:
    top, left = (max(round(edge) - margin, 0) for edge in (box.top, box.left))
    return slice(top, round(box.bottom) + margin), slice(left, round(box.right) + margin)
