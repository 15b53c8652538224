"""Random crops of one set of frames."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.augment import (
    imitate_night,
    imitate_other_camera,
    log_uniform,
    vary_exposure,
)
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.recipe import Recipe

_MAX_ROLL_DEGREES = 4
_MAX_STRETCH = 1.15


class Crop(NamedTuple):
    image: Rgb
    label: Mask
    features: Tensor  # channels x rows x columns; empty without a teacher's


class Crops:
    def __init__(self, frame_set: FrameSet, recipe: Recipe, feature_stride: int) -> None:
        self._set, self._frames, self._recipe = frame_set, frame_set.training, recipe
        self._feature_stride = feature_stride
        self.ids = [each.id for each in self._frames.classes]
        self.pixels = np.stack(  # frames x classes
            [np.bincount(label.ravel(), minlength=256)[self.ids] for label in self._frames.labels]
        )

    def draw(self, size: Size, rng: Generator) -> Crop:
        index, spot = self._choose_spot(rng)
        image, label = self._frames.images[index], self._frames.labels[index]
        warp, features = self._choose_warp(Size.of(label), size, spot, rng), torch.empty(0)
        if len(self._set.features):
            features = self._warp_features(self._set.features[index], warp, Size.of(label), size)
        if dropout := self._recipe.feature_dropout:
            kept = torch.from_numpy(rng.random(len(features)) >= dropout)
            features *= kept[:, None, None] / (1 - dropout)
        image = cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE)
        label = cv2.warpAffine(
            label, warp, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        return Crop(self._vary(image, label, rng), label, features)

    def _vary(self, image: Rgb, label: Mask, rng: Generator) -> Rgb:
        draw = rng.random()
        if draw < self._recipe.other_camera_share:
            return imitate_other_camera(image, label, self._frames.classes, rng)
        if draw > 1 - self._recipe.night_share:
            return imitate_night(image, label, self._frames.classes, rng)
        return vary_exposure(image, rng)

    def _choose_spot(self, rng: Generator) -> tuple[int, tuple[int, int] | None]:
        """A frame and, for some crops, a pixel in it of a class drawn with equal odds."""
        if rng.random() >= self._recipe.rare_class_share or not self.pixels.any():
            return int(rng.integers(len(self.pixels))), None
        column = rng.choice(np.flatnonzero(self.pixels.sum(0)))
        odds = np.sqrt(self.pixels[:, column])
        index = int(rng.choice(len(odds), p=odds / odds.sum()))
        label = self._frames.labels[index]
        y, x = divmod(int(rng.choice(np.flatnonzero(label == self.ids[column]))), label.shape[1])
        return index, (x, y)

    def _choose_warp(
        self, frame_size: Size, size: Size, spot: tuple[int, int] | None, rng: Generator
    ) -> Any:
        """The 2x3 matrix from the frame's pixels to the crop's."""
        recipe = self._recipe
        fitting = math.sqrt(recipe.frame_pixels / math.prod(frame_size)) or math.inf
        stretch = log_uniform(rng, 1 / _MAX_STRETCH, _MAX_STRETCH) ** np.array([0.5, -0.5])
        scale = log_uniform(rng, recipe.min_scale, recipe.max_scale) * stretch
        scale *= min(fitting, self._set.enlarge)
        frame, reach = np.array(frame_size), np.array(size) / scale / 2
        low, high = np.minimum(reach, frame / 2), np.maximum(frame - reach, frame / 2)
        # Drawing past the limits, then clipping, shows the frame's borders more often.
        wanted = rng.uniform(0.15, 0.85, 2) * frame
        if recipe.frame_pixels:  # frames may then be many crops wide
            wanted = (wanted - 0.15 * frame) / 0.7
        if spot:
            wanted = np.array(spot) + rng.uniform(-0.7, 0.7, 2) * reach
        centre = wanted.clip(low, high) - 0.5

        roll = cv2.getRotationMatrix2D((0, 0), rng.triangular(-1, 0, 1) * _MAX_ROLL_DEGREES, 1)
        linear = roll[:, :2] * scale * (rng.choice([-1, 1]), 1)
        return np.column_stack([linear, (np.array(size) - 1) / 2 - linear @ centre])

    def _warp_features(self, features: Any, warp: Any, frame_size: Size, size: Size) -> Tensor:
        """The features span the whole frame; the result spans the crop."""
        counts = [-(-side // self._feature_stride) for side in size]
        x, y = np.meshgrid(
            *((np.arange(n) + 0.5) * side / n - 0.5 for n, side in zip(counts, size, strict=True))
        )
        in_frame = np.stack([x, y, np.ones_like(x)], -1) @ cv2.invertAffineTransform(warp).T
        grid = torch.from_numpy((in_frame + 0.5) / frame_size * 2 - 1).float()
        source = torch.from_numpy(features).permute(2, 0, 1).float()
        warped = F.grid_sample(source[None], grid[None], padding_mode="border", align_corners=False)
        return warped[0]
