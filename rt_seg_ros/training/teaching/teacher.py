"""A model in the role of a teacher, and the features that DINOv2 adds to its labels."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import has_fast_bfloat16
from rt_seg_ros.engines.forward import fast_forward
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.training.data.sets import Images, Sight, digest
from rt_seg_ros.training.teaching.cache import Arrays, Cache, Stored
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.dino_backbone import is_bare_dino
from rt_seg_ros.weights.hashes import weights_hash
from rt_seg_ros.weights.hub import is_hub_name
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights

MOST_FRAMES_WITH_FEATURES = 2500  # of a set; each takes a megabyte of the cache


class Backbone:
    """The frozen part of `dino` weights, whose features of a frame serve any head."""

    def __init__(self, weights: Weights, device: torch.device, cache: Cache) -> None:
        self._network, self._card = weights.network.get_submodule("backbone"), weights.card
        self._device, self.cache = device, cache
        tensors = self._network.state_dict().values()
        self.identity = digest(*(each.cpu().numpy() for each in tensors))
        self._latest: tuple[str, Arrays] = ("", ())

    def view(self, rgb: Rgb, sight: Sight) -> Rgb:
        """The frame as the node would feed it."""
        return cv2.resize(rgb, self.view_size(Size.of(rgb), sight))

    def view_size(self, frame: Size, sight: Sight) -> Size:
        side = math.isqrt(sight.pixels)
        card = replace(self._card, scored_size=Size(side, side)) if side else self._card
        enlarged = Size(*(round(each * sight.enlarge) for each in frame))
        return InputSizes(card, None)(enlarged)

    def features(self, view: Rgb, *, keep: bool = True) -> Floats:
        """Rows x columns x channels. With `keep`, they stay in the cache."""
        if (name := digest(view)) != self._latest[0]:
            key = self.identity, name
            is_cached = keep or self.cache.has(key)
            packed = (
                self.cache.get(key, lambda: self._pack(view)) if is_cached else self._pack(view)
            )
            self._latest = name, packed
        return _unpacked(*self._latest[1])

    def stored_features(self, views: Images) -> Stored:
        keys = [(self.identity, name) for name in views.digests]
        return Stored(self.cache, keys, lambda n: self._pack(views[n]), _unpacked)

    @torch.no_grad()
    def logits(self, weights: Weights, view: Rgb, *, keep: bool = True) -> Floats:
        """Of the head of `weights`, as rows x columns x classes."""
        device = self._device
        head = weights.network.get_submodule("head").to(device).eval()
        image = self._card.preprocessing.normalise(as_batch(view, device))
        features = as_batch(self.features(view, keep=keep), device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            logits = head(image, features)
        return logits[0].permute(1, 2, 0).float().cpu().numpy()

    @cached_property
    def _forward(self) -> Callable[[Rgb], Floats]:
        return fast_forward(self._network, self._card.preprocessing, self._device)

    def _pack(self, view: Rgb) -> Arrays:
        """As bytes, with a step for each channel."""
        features = self._forward(view)
        steps = np.abs(features).max((0, 1)).clip(1e-6) / 127
        return np.rint(features / steps).astype(np.int8, order="C"), steps


class Teacher:
    """`choice` is what the node's `weights` would be. Only DINOv2 has a `backbone`."""

    def __init__(self, model: str | None, choice: str, device: torch.device, cache: Cache) -> None:
        self.weights = choose_weights(model, choice, announce=False)
        self._choice, self._device, self.cache = choice, device, cache
        card, self.identity = self.weights.card, weights_hash(self.weights)
        self.classes, self.provenance = card.classes, {"weights": choice} | card.provenance
        self.backbone = Backbone(self.weights, device, cache) if card.model == "dino" else None
        ids = np.array([each.id for each in self.classes])
        self._class_of_channel = (card.class_ids[:, None] == ids).astype(np.float32)

    def probabilities(self, rgb: Rgb, sight: Sight, *, keep: bool = True) -> Floats:
        """Rows x columns x classes over the whole frame, at the model's own resolution."""
        if self.backbone:
            logits = self.backbone.logits(self.weights, self.backbone.view(rgb, sight), keep=keep)
        else:
            logits = self._segmenter.logits(rgb)
        return torch.from_numpy(logits).softmax(2).numpy() @ self._class_of_channel

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(None, self._choice, device=str(self._device))


def load_teacher(name: str, device: torch.device, cache: Cache) -> Teacher:
    """`name` is `bundled` for dino, any weights, or the bare name of a model on the hub."""
    if name in ("bundled", "dino"):
        return Teacher("dino", "bundled", device, cache)
    name = str(Path(name).expanduser())
    if is_bare_dino(name):
        raise SettingError(f"teacher {name} knows no classes yet; give `rt-seg adapt` --labelled")
    return Teacher(None, f"hf:{name}" if is_hub_name(name) else name, device, cache)


def as_batch(image: Any, device: torch.device) -> Tensor:
    """From rows x columns x channels to NCHW."""
    return torch.from_numpy(image).to(device).permute(2, 0, 1)[None]


def _unpacked(whole: Any, steps: Floats) -> Floats:
    return whole * steps
