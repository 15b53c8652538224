"""Masks as the papers score them: from sliding windows, at several scales, also mirrored."""

import math
from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import network_input, resize_logits
from rt_seg_ros.weights.card import Weights

_WINDOW_STEP = 2 / 3  # of its side, as in PSPNet


@torch.no_grad()
def multi_scale_mask(
    weights: Weights, rgb: Rgb, *, scales: Sequence[float], window: int, mirror: bool
) -> Mask:
    """The class with the highest mean probability. A `window` of 0 takes the image whole."""
    frame = torch.tensor(rgb, device=weights.network.device)
    total = frame.new_zeros((len(weights.card.classes), *rgb.shape[:2]), dtype=torch.float32)
    for scale, flipped in product(scales, ([], [3]) if mirror else ([],)):
        size = Size(*(max(round(side * scale), INPUT_SIDES[0]) for side in Size.of(rgb)))
        image = network_input(frame, weights.card, size).flip(flipped)
        probabilities = _slide(weights, image, window or max(size)).flip(flipped)
        total += F.interpolate(probabilities, rgb.shape[:2], mode="bilinear")[0]
    return weights.card.class_ids[total.max(0).indices.cpu().numpy()]


def _slide(weights: Weights, image: Tensor, window: int) -> Tensor:
    total = image.new_zeros((1, len(weights.card.classes), *image.shape[2:]))
    for rows, columns in product(*(_spans(side, window) for side in image.shape[2:])):
        crop = image[..., rows, columns]
        logits = resize_logits(weights.network(crop), weights.card, Size(*crop.shape[:1:-1]))
        total[..., rows, columns] += logits.softmax(1)
    return total / total.sum(1, keepdim=True)


def _spans(side: int, window: int) -> list[slice]:
    last = max(side - window, 0)
    starts = [*range(0, last, math.ceil(window * _WINDOW_STEP)), last]
    return [slice(start, start + window) for start in starts]
