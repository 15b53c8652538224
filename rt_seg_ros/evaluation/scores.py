"""Intersection over union and its relatives, in percent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.sources.datasets.dataset import LabelledFrames

_FAR_BETTER = 20  # points of pixel accuracy


@dataclass(frozen=True)
class Scores:
    names: list[str]
    matrix: Any  # labelled pixels by true class and predicted class; last column: no prediction

    @property
    def iou(self) -> dict[str, float]:
        """For the classes that are labelled, or predicted on labelled pixels."""
        hits = self.matrix.diagonal()
        unions = self.matrix.sum(0)[:-1] + self.matrix.sum(1) - hits
        return {self.names[n]: float(100 * hits[n] / unions[n]) for n in np.flatnonzero(unions)}

    @property
    def miou(self) -> float:
        return float(np.mean(list(self.iou.values())))

    @property
    def pixel_accuracy(self) -> float:
        return float(100 * self.matrix.trace() / max(self.matrix.sum(), 1))


class Confusion:
    """Counts pixels by raw label and mask value, so that any label set can be tried afterwards."""

    def __init__(self) -> None:
        self._counts = np.zeros((256, 256), np.int64)

    def add(self, label: Mask, mask: Mask) -> None:
        pairs = label.astype(np.uint16) << 8 | mask
        self._counts += np.bincount(pairs.ravel(), minlength=256 * 256).reshape(256, 256)

    def scores(
        self, labels: LabelSet, masks: LabelSet, common: CommonClasses | None = None
    ) -> Scores:
        common = common or CommonClasses([labels, masks])
        matrix = np.zeros((common.none + 1, common.none + 1), np.int64)
        np.add.at(matrix, np.ix_(common.table(labels), common.table(masks)), self._counts)
        return Scores([each.name for each in common.classes], matrix[:-1])

    def swapped(self) -> "Confusion":
        """With labels and masks in each other's place."""
        other = Confusion()
        other._counts = self._counts.T
        return other

    def check_fit(self, labels: LabelSet, masks: LabelSet, option: str) -> None:
        """Label sets overlap, so a wrong one may give no invalid value, only a low score."""
        values = np.flatnonzero(self._counts.sum(1)).astype(np.uint8)
        accuracy = self.scores(labels, masks).pixel_accuracy
        for other in LABEL_SETS.values():
            fit = 0 if other.unexplained(values) else self.scores(other, masks).pixel_accuracy
            if fit > accuracy + _FAR_BETTER:
                raise InputError(
                    f"read as {labels.name}, {accuracy:.0f} % of the pixels agree, but "
                    f"{fit:.0f} % as {other.name}; use {option} {other.name}, or a mapping file"
                )


def score(frames: LabelledFrames, masks: Iterable[Mask]) -> Scores:
    """For masks in the frames' own classes."""
    confusion, label_set = Confusion(), LabelSet.of(frames.classes)
    for label, mask in zip(frames.labels, masks, strict=True):
        confusion.add(label, mask)
    return confusion.scores(label_set, label_set)
