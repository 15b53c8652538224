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
from rt_seg_ros.core.pixel_counts import count_values
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.augment import log_uniform, vary, vary_exposure
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.obstacles.pasting import Obstacles, Paster
from rt_seg_ros.training.recipe import Recipe

Place = tuple[int, tuple[float, float] | None]  # a frame, and maybe x and y as shares of it

_FAVOUR = 3
_SCARCE = 0.01  # a class in a smaller share of the frames is drawn less: they would be memorised
_MAX_ROLL_DEGREES = 4
_MAX_STRETCH = 1.15


class Crop(NamedTuple):
    image: Rgb
    label: Mask
    features: Tensor  # channels x rows x columns; empty without a teacher's


class Crops:
    """`classes` are those of the crops' labels."""

    def __init__(
        self,
        frame_set: FrameSet,
        recipe: Recipe,
        feature_stride: int,
        obstacles: Obstacles | None = None,
    ) -> None:
        self._set, self._frames, self._recipe = frame_set, frame_set.training, recipe
        self._feature_stride = feature_stride
        self._paster = obstacles and Paster(obstacles, self._frames.classes)
        self.classes = self._paster.classes if self._paster else self._frames.classes
        self.ids = [each.id for each in self.classes]
        # Frames x classes.
        self.pixels = np.stack([count_values(label)[self.ids] for label in self._frames.labels])
        self._class_odds = ((self.pixels > 0).mean(0) / _SCARCE).clip(max=1)
        self._class_odds[[each.name in recipe.favoured_classes for each in self.classes]] *= _FAVOUR

    def draw(self, size: Size, rng: Generator, place: Place | None = None) -> Crop:
        """At a given `place`, nothing is pasted."""
        index, spot = place or self._choose_place(rng)
        image, whole = self._frames.images[index], self._frames.labels[index]
        warp, features = self._choose_warp(Size.of(whole), size, spot, rng), torch.empty(0)
        if len(self._set.features):
            features = self._warp_features(self._set.features[index], warp, Size.of(whole), size)
        if dropout := self._recipe.feature_dropout:
            kept = torch.from_numpy(rng.random(len(features)) >= dropout)
            features *= kept[:, None, None] / (1 - dropout)
        image = cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE)
        label = cv2.warpAffine(
            whole, warp, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        is_blocked = False
        if self._paster and not place:
            is_blocked = rng.random() < self._recipe.blocked_share
            horizon = warp[1] @ (whole.shape[1] / 2, self._paster.horizon(whole), 1)
            if is_blocked:
                changed = self._paster.block(image, label, rng)
            else:
                changed = self._obstruct(self._paster, image, label, horizon, rng)
            if changed is not None and len(features):  # the teacher has not seen those cells
                cells = features.shape[:0:-1]
                share = cv2.resize(changed.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
                features *= torch.from_numpy(share < 0.05)
        if is_blocked:
            return Crop(vary_exposure(image, rng), label, features)
        return Crop(vary(image, label, self.classes, self._recipe, rng), label, features)

    def whole(self, index: int) -> Crop:
        """A frame at the size that the network will see, with nothing varied."""
        image, label = self._frames.images[index], self._frames.labels[index]
        scale = self._scale(Size.of(label))
        size = [max(32, 8 * round(side * scale / 8)) for side in Size.of(label)]
        features = torch.empty(0)
        if len(self._set.features):
            features = torch.from_numpy(self._set.features[index]).permute(2, 0, 1).float()
        return Crop(cv2.resize(image, size), label, features)

    def _obstruct(
        self, paster: Paster, image: Rgb, label: Mask, horizon: float, rng: Generator
    ) -> Any:
        """Decoys come as often without obstacles as with them, or they would give those away."""
        share = self._recipe.obstacle_share / (1 - self._recipe.blocked_share)
        if rng.random() < share:
            paster.add_decoys(image, label, horizon, rng)
        if rng.random() < share:
            return paster.paste(image, label, horizon, int(rng.integers(1, 6)), rng)
        return None

    def _choose_place(self, rng: Generator) -> Place:
        """For some crops, a pixel of a class. Classes have equal odds, however rare they are."""
        if rng.random() >= self._recipe.rare_class_share or not self._class_odds.any():
            return int(rng.integers(len(self.pixels))), None
        column = rng.choice(len(self.ids), p=self._class_odds / self._class_odds.sum())
        odds = np.sqrt(self.pixels[:, column])
        index = int(rng.choice(len(odds), p=odds / odds.sum()))
        label = self._frames.labels[index]
        y, x = divmod(int(rng.choice(np.flatnonzero(label == self.ids[column]))), label.shape[1])
        return index, (x / label.shape[1], y / len(label))

    def _scale(self, frame_size: Size) -> float:
        fitting = math.sqrt(self._recipe.frame_pixels / math.prod(frame_size)) or math.inf
        return min(fitting, self._set.sight.enlarge)

    def _choose_warp(
        self, frame_size: Size, size: Size, spot: tuple[float, float] | None, rng: Generator
    ) -> Any:
        """The 2x3 matrix from the frame's pixels to the crop's."""
        recipe = self._recipe
        stretch = log_uniform(rng, 1 / _MAX_STRETCH, _MAX_STRETCH) ** np.array([0.5, -0.5])
        scale = log_uniform(rng, recipe.min_scale, recipe.max_scale) * stretch
        scale *= self._scale(frame_size)
        frame, reach = np.array(frame_size), np.array(size) / scale / 2
        low, high = np.minimum(reach, frame / 2), np.maximum(frame - reach, frame / 2)
        # Drawing past the limits, then clipping, shows the frame's borders more often.
        wanted = rng.uniform(0.15, 0.85, 2) * frame
        if recipe.frame_pixels:  # frames may then be many crops wide
            wanted = (wanted - 0.15 * frame) / 0.7
        if spot:
            wanted = spot * frame + rng.uniform(-0.7, 0.7, 2) * reach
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
