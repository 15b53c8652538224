"""Intersection over union."""

from collections.abc import Iterable

import numpy as np

from rt_seg_ros.arrays import Mask
from rt_seg_ros.classes import UNLABELLED, Classes
from rt_seg_ros.sources.camvid import LabelledFrames


class Confusion:
    """Counts labelled pixels by true and predicted class id. Scores are in percent."""

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self._counts = np.zeros((256, 256), np.int64)

    def add(self, label: Mask, mask: Mask) -> None:
        pairs = (label.astype(np.int32) * 256 + mask)[label != UNLABELLED]
        self._counts += np.bincount(pairs, minlength=256 * 256).reshape(256, 256)

    @property
    def iou(self) -> dict[str, float]:
        """By class name, for the classes that are labelled or predicted."""
        hits = self._counts.diagonal()
        unions = self._counts.sum(0) + self._counts.sum(1) - hits
        return {
            c.name: float(100 * hits[c.id] / unions[c.id]) for c in self._classes if unions[c.id]
        }

    @property
    def miou(self) -> float:
        return float(np.mean(list(self.iou.values())))


def score(frames: LabelledFrames, masks: Iterable[Mask]) -> Confusion:
    confusion = Confusion(frames.classes)
    for label, mask in zip(frames.labels, masks, strict=True):
        confusion.add(label, mask)
    return confusion
