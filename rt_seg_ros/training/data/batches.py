"""Training batches. Each depends only on the seed and its step, so a resumed run repeats none."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rt_seg_ros.core.classes import OBSTACLE, UNLABELLED, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.crops import Crops, Place
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.data.targets import Targets
from rt_seg_ros.training.obstacles.pasting import Obstacles
from rt_seg_ros.training.processes import ALONE, Processes
from rt_seg_ros.training.recipe import Recipe

_MAX_WORKERS = 16
_PASTED = 0.005  # the share of pixels that small obstacles have, which must weigh enough
_MANY_FALSE_ALARMS = 200  # fewer get a smaller share, or they would be memorised
_SETTLING_GROWTH = (1.3, 1.5)  # of a crop's width and height; half as many crops make up for it


class Batch(NamedTuple):
    images: Tensor  # channels-last NCHW on 0-255
    target: Tensor  # NHW
    features: Tensor  # a teacher's, NCHW; empty without


class Batches(Dataset[Batch]):
    def __init__(
        self,
        sets: Sequence[FrameSet],
        classes: Classes,
        recipe: Recipe,
        processes: Processes = ALONE,
        feature_stride: int = 16,
        obstacles: Obstacles | None = None,
    ) -> None:
        self._recipe, self._rank = recipe, processes.rank
        self._count = processes.share_of(recipe.batch_size)
        self.settling = False
        self.false_alarms: list[tuple[int, int, float, float]] = []  # set, frame, x and y
        self.crops = [Crops(each, recipe, feature_stride, obstacles) for each in sets]
        self._odds = np.array([each.share for each in sets]) / sum(each.share for each in sets)
        targets = Targets(classes, (each.classes for each in self.crops))
        self.groups = targets.groups
        self._tables = [targets.table(each.classes) for each in self.crops]
        self._target_shares = self._count_targets()[: len(classes) + len(self.groups)]
        if np.count_nonzero(self._target_shares) < 2:
            raise InputError(
                "the training masks hold fewer than two classes. To add a class to trained "
                "weights, use `rt-seg adapt --labelled`. If 255, which means unlabelled, marks a "
                "class, give that class `value: 255` in classes.yaml"
            )
        if obstacles:
            self._target_shares[[each.name for each in classes].index(OBSTACLE.name)] += _PASTED

    def from_step(self, step: int, device: torch.device) -> Iterator[Batch]:
        """While a GPU trains, the cores are free to prepare the next batches."""
        on_gpu = device.type == "cuda"
        cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        allowed = cv2.getNumThreads()  # --threads sets it; torchrun lowers only torch's
        workers = min(cores, allowed, _MAX_WORKERS) if on_gpu else 0
        loader: Any = DataLoader(
            self,
            batch_size=None,
            sampler=range(step, 10**9),
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,  # shares the frames in memory
            pin_memory=on_gpu,
        )
        return iter(loader)

    def class_weights(self) -> Tensor:
        """One for each target."""
        return torch.from_numpy(
            self._target_shares.clip(1e-4) ** -self._recipe.class_balance
        ).float()

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._recipe.seed, step, self._rank])
        count, size = self._shape()
        several = len(self.crops) > 1
        chosen = rng.choice(len(self.crops), count, p=self._odds) if several else [0] * count
        places: list[Place | None] = [None] * count
        for n in range(count) if self.false_alarms else ():
            if rng.random() < self._false_alarm_share():
                chosen[n], frame, x, y = self.false_alarms[rng.integers(len(self.false_alarms))]
                places[n] = frame, (x, y)
        crops = [self.crops[n].draw(size, rng, at) for n, at in zip(chosen, places, strict=True)]
        targets = [
            cv2.LUT(crop.label, self._tables[n]) for n, crop in zip(chosen, crops, strict=True)
        ]
        return Batch(
            torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2),
            torch.from_numpy(np.stack(targets)),
            torch.stack([crop.features for crop in crops]),
        )

    def _false_alarm_share(self) -> float:
        return self._recipe.false_alarm_share * min(1, len(self.false_alarms) / _MANY_FALSE_ALARMS)

    def _shape(self) -> tuple[int, Size]:
        size = Size(self._recipe.crop_width, self._recipe.crop_height)
        if not self.settling:
            return self._count, size
        grown = (8 * round(side * by / 8) for side, by in zip(size, _SETTLING_GROWTH, strict=True))
        return math.ceil(self._count / 2), Size(*grown)

    def _count_targets(self) -> Any:
        shares = np.zeros(UNLABELLED + 1)
        for crops, table, odds in zip(self.crops, self._tables, self._odds, strict=True):
            pixels = crops.pixels.sum(0)
            np.add.at(shares, table[crops.ids], odds * pixels / max(pixels.sum(), 1))
        return shares
