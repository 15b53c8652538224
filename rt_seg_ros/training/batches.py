"""Training batches. Each depends only on the seed and its step, so a resumed run repeats none."""

import os
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.augment import imitate_other_camera, log_uniform, vary_exposure
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.team import ALONE, Team

_MAX_ROLL_DEGREES = 4
_MAX_STRETCH = 1.15
_MAX_WORKERS = 16


class Batches(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, frames: LabelledFrames, recipe: Recipe, team: Team = ALONE) -> None:
        self._frames, self._recipe, self._rank = frames, recipe, team.rank
        self._share = team.share_of(recipe.batch_size)
        self._crop = Size(recipe.crop_width, recipe.crop_height)
        self._ids = [each.id for each in frames.classes]
        self._channel_of_id = np.full(256, UNLABELLED, np.uint8)
        self._channel_of_id[self._ids] = range(len(self._ids))
        self._pixels = np.stack(  # frames x classes
            [np.bincount(label.ravel(), minlength=256)[self._ids] for label in frames.labels]
        )
        if np.count_nonzero(self._pixels.sum(0)) < 2:
            raise InputError(
                "the training masks hold fewer than two classes; 255 means unlabelled, so if it "
                "marks a class, give that class `value: 255` in classes.yaml"
            )

    def from_step(self, step: int, device: torch.device) -> Iterator[Any]:
        """While a GPU trains, the cores are free to prepare the next batches."""
        on_gpu = device.type == "cuda"
        cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        workers = min(cores, _MAX_WORKERS) if on_gpu else 0
        loader: Any = DataLoader(
            self,
            batch_size=None,
            sampler=range(step, self._recipe.steps),
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,  # shares the frames in memory
            pin_memory=on_gpu,
        )
        return iter(loader)

    def class_weights(self) -> Tensor:
        shares = self._pixels.sum(0) / self._pixels.sum()
        return torch.from_numpy(shares.clip(1e-4) ** -self._recipe.class_balance).float()

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """Channels-last NCHW images on 0-255, and NHW logit channels."""
        rng = np.random.default_rng([self._recipe.seed, step, self._rank])
        crops = [self._sample(rng) for _ in range(self._share)]
        images, labels = (np.stack(part) for part in zip(*crops, strict=True))
        return (
            torch.from_numpy(images).permute(0, 3, 1, 2),
            torch.from_numpy(self._channel_of_id[labels]),
        )

    def _sample(self, rng: Generator) -> tuple[Rgb, Mask]:
        image, label = self._cut(*self._choose_spot(rng), rng)
        if rng.random() < self._recipe.other_camera_share:
            return imitate_other_camera(image, label, self._frames.classes, rng), label
        return vary_exposure(image, rng), label

    def _choose_spot(self, rng: Generator) -> tuple[int, tuple[int, int] | None]:
        """A frame and, for some crops, a pixel in it of a class drawn with equal odds."""
        if rng.random() >= self._recipe.rare_class_share:
            return int(rng.integers(len(self._pixels))), None
        channel = rng.choice(np.flatnonzero(self._pixels.sum(0)))
        odds = np.sqrt(self._pixels[:, channel])
        index = int(rng.choice(len(odds), p=odds / odds.sum()))
        label = self._frames.labels[index]
        y, x = divmod(int(rng.choice(np.flatnonzero(label == self._ids[channel]))), label.shape[1])
        return index, (x, y)

    def _cut(self, index: int, spot: tuple[int, int] | None, rng: Generator) -> tuple[Rgb, Mask]:
        image, label = self._frames.images[index], self._frames.labels[index]
        stretch = log_uniform(rng, 1 / _MAX_STRETCH, _MAX_STRETCH) ** np.array([0.5, -0.5])
        scale = log_uniform(rng, self._recipe.min_scale, self._recipe.max_scale) * stretch
        frame, reach = np.array(Size.of(label)), np.array(self._crop) / scale / 2
        low, high = np.minimum(reach, frame / 2), np.maximum(frame - reach, frame / 2)
        # Drawing past the limits, then clipping, shows the frame's borders more often.
        wanted = rng.uniform(0.15, 0.85, 2) * frame
        if spot:
            wanted = np.array(spot) + rng.uniform(-0.7, 0.7, 2) * reach
        centre = wanted.clip(low, high) - 0.5

        roll = cv2.getRotationMatrix2D((0, 0), rng.triangular(-1, 0, 1) * _MAX_ROLL_DEGREES, 1)
        linear = roll[:, :2] * scale * (rng.choice([-1, 1]), 1)
        warp = np.column_stack([linear, (np.array(self._crop) - 1) / 2 - linear @ centre])
        image_crop = cv2.warpAffine(image, warp, self._crop, borderMode=cv2.BORDER_REPLICATE)
        label_crop = cv2.warpAffine(
            label, warp, self._crop, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        return image_crop, label_crop
