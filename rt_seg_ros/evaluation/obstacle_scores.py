"""Whether a vehicle would stop for the labelled obstacles, whatever class a model gives them."""

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import OBSTACLE
from rt_seg_ros.core.label_sets import LabelSet

_GROUND = ("road", "sidewalk", "terrain")
_LEAST_PIXELS = 400


class ObstacleScores:
    """In percent, and None where the labels have no obstacle or the model knows no ground."""

    def __init__(self, labels: LabelSet, masks: LabelSet) -> None:
        self._is_obstacle = _table(labels, OBSTACLE.name)
        self._is_road = _table(labels, "road")
        self._is_ground = _table(masks, *_GROUND)
        self.objects = self._seen = self._road = self._kept = 0

    def add(self, label: Mask, mask: Mask) -> None:
        obstacles = cv2.LUT(label, self._is_obstacle)
        if not (obstacles.any() and self._is_ground.any()):
            return
        ground, road = cv2.LUT(mask, self._is_ground).view(bool), cv2.LUT(label, self._is_road)
        count, objects = cv2.connectedComponents(obstacles)
        inside = obstacles.view(bool)
        pixels = np.bincount(objects[inside], minlength=count)
        as_ground = np.bincount(objects[inside & ground], minlength=count)
        counts = pixels >= _LEAST_PIXELS
        self.objects += int(counts.sum())
        self._seen += int((counts & (2 * as_ground < pixels)).sum())
        self._road += int(np.count_nonzero(road))
        self._kept += int(np.count_nonzero(road & ground))

    @property
    def seen(self) -> float | None:
        """The share of obstacles of which under half is called ground."""
        return 100 * self._seen / self.objects if self.objects else None

    @property
    def road_kept(self) -> float | None:
        """The share of the road in their frames that is still called ground."""
        return 100 * self._kept / self._road if self._road else None


def _table(label_set: LabelSet, *names: str) -> Mask:
    values = [value for value, each in label_set.meanings.items() if each and each.name in names]
    return np.isin(np.arange(256), values).astype(np.uint8)
