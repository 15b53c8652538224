"""The losses of the STDC paper, in its authors' form. Targets are logit channels, or 255."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.classes import UNLABELLED
from rt_seg_ros.models.blocks import Heads

_HARD_BELOW_PROBABILITY = 0.7
_KEPT_AT_LEAST = 1 / 16


def total_loss(heads: Heads, target: Tensor, class_weights: Tensor, label_stride: int) -> Tensor:
    """The sum over all heads, estimated on every `label_stride`-th row and column of the labels."""
    size = [side // label_stride for side in target.shape[1:]]

    def sample(labels: Tensor) -> Tensor:
        return F.interpolate(labels[:, None].float(), size, mode="nearest-exact")[:, 0]

    def resize(logits: Tensor) -> Tensor:
        return F.interpolate(logits.contiguous(), size, mode="bilinear", align_corners=False)

    classes = sample(target).long()
    losses = [
        ohem_cross_entropy(resize(logits), classes, class_weights)
        for logits in (heads.main, *heads.auxiliary)
    ]
    if heads.detail is not None:
        losses.append(detail_loss(resize(heads.detail)[:, -1], sample(detail_target(target))))
    return torch.stack(losses).sum()


def ohem_cross_entropy(logits: Tensor, target: Tensor, class_weights: Tensor) -> Tensor:
    """Online hard example mining: the weighted mean over the pixels that are not yet learnt."""
    losses = F.cross_entropy(logits, target, ignore_index=UNLABELLED, reduction="none").flatten()
    target = target.flatten()
    labelled = target != UNLABELLED
    hard = losses.detach() > -math.log(_HARD_BELOW_PROBABILITY)
    minimum = int(target.numel() * _KEPT_AT_LEAST)
    if hard.sum() < minimum:
        hard[losses.detach().topk(minimum).indices] = True
    weights = class_weights[target * labelled] * (hard & labelled)
    return (losses * weights).sum() / weights.sum().clamp(min=1e-6)


def detail_target(target: Tensor) -> Tensor:
    """Class boundaries: a Laplacian of the labels at strides 1, 2 and 4, mixed."""
    labels = target[:, None].float()
    mix = torch.zeros_like(labels)
    for stride, share in ((1, 6), (2, 3), (4, 1)):  # tenths, so that the threshold is exact
        neighbourhood = F.avg_pool2d(labels, 3, stride, padding=1, divisor_override=1)
        edges = (9 * labels[..., ::stride, ::stride] - neighbourhood > 0.1).float()
        mix += share * F.interpolate(edges, labels.shape[2:], mode="nearest")
    return (mix[:, 0] > 1).float()


def detail_loss(logits: Tensor, boundaries: Tensor) -> Tensor:
    """Binary cross-entropy plus Dice, which is indifferent to how few pixels are boundaries."""
    predicted, true = logits.sigmoid().flatten(1), boundaries.flatten(1)
    dice = 1 - (2 * (predicted * true).sum(1) + 1) / (predicted.sum(1) + true.sum(1) + 1)
    return F.binary_cross_entropy_with_logits(logits, boundaries) + dice.mean()
