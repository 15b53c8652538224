"""Finds where a network sees an obstacle that is not there, so that it trains on those spots."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch

from rt_seg_ros.core.classes import OBSTACLE, UNLABELLED
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.crops import Crops
from rt_seg_ros.training.learners import Learner
from rt_seg_ros.training.teaching.teacher import as_batch

FalseAlarm = tuple[int, int, float, float]  # the set, the frame, and x and y as shares of it

_FRAMES = 1500  # looked at each time
_SUSPECT = 0.3  # the probability; near misses teach as much as alarms do
_MOST_PER_FRAME = 2


@torch.no_grad()
def mine_false_alarms(
    learner: Learner, sets: Sequence[Crops], device: torch.device, seed: Sequence[int]
) -> list[FalseAlarm]:
    channel = [each.name for each in learner.classes].index(OBSTACLE.name)
    frames = [(number, n) for number, each in enumerate(sets) for n in range(len(each.pixels))]
    found: list[FalseAlarm] = []
    learner.eval()
    for number, n in np.random.default_rng(seed).permutation(frames)[:_FRAMES].tolist():
        image, label, features = sets[number].whole(n)
        logits = learner.logits(as_batch(image, device).float(), features[None].to(device))
        chances = logits[0].float().softmax(0)[channel].cpu().numpy()
        ids = [each.id for each in sets[number].classes if each.name == OBSTACLE.name]
        label = cv2.resize(label, Size.of(chances), interpolation=cv2.INTER_NEAREST_EXACT)
        may_be = cv2.dilate(np.isin(label, ids).view(np.uint8), np.ones((3, 3))).view(bool)
        wrong = (chances > _SUSPECT) & ~may_be & (label != UNLABELLED)
        found += [(number, n, x, y) for x, y in _centres(wrong)]
    return found


def _centres(cells: Any) -> list[list[float]]:
    """Of the largest patches, as shares of the width and height."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    largest = np.argsort(stats[1:, cv2.CC_STAT_AREA])[-_MOST_PER_FRAME:]
    return ((centres[1:][largest] + 0.5) / Size.of(cells)).tolist()
