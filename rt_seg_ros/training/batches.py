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

from rt_seg_ros.core.classes import UNLABELLED, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.crops import Crops
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.processes import ALONE, Processes
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.targets import Targets

_MAX_WORKERS = 16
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
    ) -> None:
        self._recipe, self._rank = recipe, processes.rank
        self._count = processes.share_of(recipe.batch_size)
        self.settling = False
        self._crops = [Crops(each, recipe, feature_stride) for each in sets]
        self._odds = np.array([each.share for each in sets]) / sum(each.share for each in sets)
        targets = Targets(classes, (each.training.classes for each in sets))
        self.groups = targets.groups
        self._tables = [targets.table(each.training.classes) for each in sets]
        self._target_shares = self._count_targets()[: len(classes) + len(self.groups)]
        if np.count_nonzero(self._target_shares) < 2:
            raise InputError(
                "the training masks hold fewer than two classes; 255 means unlabelled, so if it "
                "marks a class, give that class `value: 255` in classes.yaml"
            )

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
        several = len(self._crops) > 1
        chosen = rng.choice(len(self._crops), count, p=self._odds) if several else [0] * count
        crops = [self._crops[n].draw(size, rng) for n in chosen]
        targets = [
            cv2.LUT(crop.label, self._tables[n]) for n, crop in zip(chosen, crops, strict=True)
        ]
        return Batch(
            torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2),
            torch.from_numpy(np.stack(targets)),
            torch.stack([crop.features for crop in crops]),
        )

    def _shape(self) -> tuple[int, Size]:
        size = Size(self._recipe.crop_width, self._recipe.crop_height)
        if not self.settling:
            return self._count, size
        grown = (8 * round(side * by / 8) for side, by in zip(size, _SETTLING_GROWTH, strict=True))
        return math.ceil(self._count / 2), Size(*grown)

    def _count_targets(self) -> Any:
        shares = np.zeros(UNLABELLED + 1)
        for crops, table, odds in zip(self._crops, self._tables, self._odds, strict=True):
            pixels = crops.pixels.sum(0)
            np.add.at(shares, table[crops.ids], odds * pixels / max(pixels.sum(), 1))
        return shares
