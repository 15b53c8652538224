"""Intersection over union and its relatives, in percent."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import CITYSCAPES, OBSTACLE, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.core.pixel_counts import count_pairs
from rt_seg_ros.evaluation.common_classes import CommonClasses, with_obstacle
from rt_seg_ros.sources.datasets.dataset import LabelledFrames

_FAR_BETTER = 20  # points of pixel accuracy


@dataclass(frozen=True)
class Scores:
    names: list[str]
    matrix: Any  # labelled pixels by true class and predicted class; last column: no prediction
    left_out: Collection[str] = ()  # classes that a model or the labels lack

    @property
    def iou(self) -> dict[str, float]:
        """For the shared classes that are labelled, or predicted on labelled pixels.

        Most labels were made without obstacles in mind, so that class counts only if labelled.
        """
        hits = self.matrix.diagonal()
        unions = self.matrix.sum(0)[:-1] + self.matrix.sum(1) - hits
        return {
            self.names[n]: float(100 * hits[n] / unions[n])
            for n in self._shared
            if (self.matrix[n].any() if self.names[n] == OBSTACLE.name else unions[n])
        }

    @property
    def miou(self) -> float:
        return float(np.mean(list(self.iou.values())))

    @property
    def has_labels(self) -> bool:
        """Of any shared class."""
        return bool(self.matrix[self._shared].any())

    @property
    def labelled_miou(self) -> float:
        """For comparing on few frames: in `miou`, one stray pixel of a class that the labels lack
        adds an IoU of zero."""
        is_labelled = dict(zip(self.names, self.matrix.sum(1), strict=True))
        return float(np.mean([iou for name, iou in self.iou.items() if is_labelled[name]] or 0))

    @property
    def pixel_accuracy(self) -> float:
        """Of the pixels that are labelled with a shared class."""
        right = self.matrix.diagonal()[self._shared].sum()
        return float(100 * right / max(self.matrix[self._shared].sum(), 1))

    @property
    def _shared(self) -> list[int]:
        return [n for n, name in enumerate(self.names) if name not in self.left_out]


class Confusion:
    """Counts pixels by raw label and mask value, so that any label set can be tried afterwards."""

    def __init__(self) -> None:
        self._counts = np.zeros((256, 256), np.int64)

    def add(self, label: Mask, mask: Mask) -> Any:
        """Returns this frame's own counts."""
        counts = count_pairs(label, mask)
        self._counts += counts
        return counts

    @property
    def label_values(self) -> list[int]:
        return np.flatnonzero(self._counts.sum(1)).tolist()

    def scores(
        self, labels: LabelSet, masks: LabelSet, common: CommonClasses | None = None
    ) -> Scores:
        common = common or CommonClasses([labels, masks])
        matrix = np.zeros((common.none + 1, common.none + 1), np.int64)
        np.add.at(matrix, np.ix_(common.table(labels), common.table(masks)), self._counts)
        return Scores([each.name for each in common.classes], matrix[:-1], common.left_out)

    def swapped(self) -> "Confusion":
        """With labels and masks in each other's place."""
        other = Confusion()
        other._counts = self._counts.T
        return other

    def check_fit(self, labels: LabelSet, masks: LabelSet, option: str) -> None:
        """Label sets overlap, so a wrong one may give no invalid value, only a low score."""

        def agreement(label_set: LabelSet) -> float:
            return replace(self.scores(label_set, masks), left_out=()).pixel_accuracy

        accuracy = agreement(labels)
        for other in map(with_obstacle, LABEL_SETS.values()):
            fit = agreement(other) if other.meanings.keys() >= set(self.label_values) else 0
            if fit > accuracy + _FAR_BETTER:
                raise InputError(
                    f"read as {labels.name}, {accuracy:.0f} % of the pixels agree, but "
                    f"{fit:.0f} % as {other.name}; use {option} {other.name}, or a mapping file"
                )


def score(
    frames: LabelledFrames,
    masks: Iterable[Mask],
    classes: Classes | None = None,
    coarser: Classes = (),
) -> Scores:
    """`classes` are the masks'; by default the frames' own, and the finer ones that they cover.

    With `coarser`, such as CAMVID, both sides are merged as those classes merge them.
    """
    confusion = Confusion()
    for label, mask in zip(frames.labels, masks, strict=True):
        confusion.add(label, mask)
    covered = {name for each in frames.classes for name in each.covers}
    finer = [each for each in CITYSCAPES if each.name in covered]
    sets = LabelSet.of(frames.classes), LabelSet.of(classes or (*finer, *frames.classes))
    return confusion.scores(*sets, CommonClasses(sets, coarser))
