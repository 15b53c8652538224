"""A model of transformers, with its output turned into logits for our classes."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.models.blocks import Network

_SMALLEST_SCORE = 1e-30
_MASK2FORMER_SIDE = 384  # transformers resizes that model's masks to this before it weighs them


class HubNetwork(Network):
    """For a model that gives one map of scores per class.

    `groups` are the model's channels for each of our classes, which scores as the best of them.
    A model with a `window` takes only squares of that side, which overlap to cover the image.
    """

    def __init__(
        self, model: Any, groups: Sequence[Sequence[int]], *, bgr: bool, window: int | None
    ) -> None:
        super().__init__()
        self.model, self._groups, self._bgr, self._window = model, groups, bgr, window

    def forward(self, image: Tensor) -> Tensor:
        image = image.flip(1) if self._bgr else image
        scores = self._in_windows(image, self._window) if self._window else self._scores(image)
        if [list(each) for each in self._groups] == [[n] for n in range(len(self._groups))]:
            return scores
        return torch.stack([scores[:, list(each)].amax(1) for each in self._groups], 1)

    def _scores(self, image: Tensor) -> Tensor:
        logits: Tensor = self.model(pixel_values=image, return_dict=True).logits
        return logits

    def _in_windows(self, image: Tensor, side: int) -> Tensor:
        height, width = (max(side, int(each)) for each in image.shape[2:])
        image = _resized(image, height, width)
        total, counts = None, image.new_zeros(1, 1, height, width)
        for top in _window_starts(height, side):
            for left in _window_starts(width, side):
                scores = self._scores(image[:, :, top : top + side, left : left + side])
                around = (left, width - left - side, top, height - top - side)
                scores = F.pad(_resized(scores, side, side), around)
                total = scores if total is None else total + scores
                counts = counts + F.pad(counts.new_ones(1, 1, side, side), around)
        assert total is not None
        return total / counts


class QueryNetwork(HubNetwork):
    """For a model that gives masks, each with its classes' probabilities, as Mask2Former does.

    Its logits are the logarithms of a class's weighed masks. `task` is OneFormer's prompt.
    """

    task: Tensor | None

    def __init__(self, model: Any, *arguments: Any, task: Tensor | None, **options: Any) -> None:
        super().__init__(model, *arguments, **options)
        self.register_buffer("task", task)

    def forward(self, image: Tensor) -> Tensor:
        return super().forward(image).clamp(min=_SMALLEST_SCORE).log().to(image.dtype)

    def _scores(self, image: Tensor) -> Tensor:
        prompt = {} if self.task is None else {"task_inputs": self.task.expand(len(image), -1)}
        output = self.model(pixel_values=image, return_dict=True, **prompt)
        masks = output.masks_queries_logits.float()  # most pixels' scores are too small for fp16
        if self._window:
            masks = _resized(masks, self._window, self._window)
        elif self.model.config.model_type == "mask2former":
            masks = _resized(masks, *(max(_MASK2FORMER_SIDE, int(n)) for n in masks.shape[2:]))
        classes = output.class_queries_logits.float().softmax(-1)[..., :-1]  # the last is "nothing"
        scores = torch.einsum("bqc,bqhw->bchw", classes, masks.sigmoid())
        # Engines resize probabilities. From OneFormer's coarse cells, that would move the edges.
        return scores if self.task is None else _resized(scores, *map(int, image.shape[2:]))


def _window_starts(length: int, side: int) -> list[int]:
    gaps = math.ceil(length / side) - 1
    return [n * (length - side) // max(gaps, 1) for n in range(gaps + 1)]


def _resized(maps: Tensor, height: int, width: int) -> Tensor:
    is_that_size = tuple(map(int, maps.shape[2:])) == (height, width)
    return maps if is_that_size else F.interpolate(maps, (height, width), mode="bilinear")
