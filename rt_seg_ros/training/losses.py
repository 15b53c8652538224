"""The papers' losses; STDC's are in its authors' form. Targets are those of `Targets`, or 255."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.models.blocks import Heads
from rt_seg_ros.training.data.targets import Groups
from rt_seg_ros.training.recipe import Recipe

_HARD_BELOW_PROBABILITY = 0.7
_KEPT_AT_LEAST = 1 / 16


def total_loss(
    heads: Heads, target: Tensor, class_weights: Tensor, groups: Groups, recipe: Recipe
) -> Tensor:
    """The sum over all heads."""
    criterion = ohem_cross_entropy if recipe.loss == "ohem" else cross_entropy

    def aligned(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        size = [side // recipe.label_stride for side in labels.shape[1:]]
        size = list(logits.shape[2:]) if recipe.shrink_labels else size
        return (
            F.interpolate(logits.float().contiguous(), size, mode="bilinear"),
            F.interpolate(labels[:, None].float(), size, mode="nearest-exact")[:, 0],
        )

    def class_loss(head: Tensor) -> Tensor:
        logits, labels = aligned(head, target)
        return criterion(log_likelihoods(logits, groups), labels.long(), class_weights)

    loss = class_loss(heads.main)
    for head in heads.auxiliary:
        loss = loss + recipe.auxiliary_weight * class_loss(head)
    if heads.detail is not None:
        logits, boundaries = aligned(heads.detail, detail_target(target))
        loss = loss + detail_loss(logits[:, -1], boundaries)
    return loss


def log_likelihoods(logits: Tensor, groups: Groups) -> Tensor:
    """Of each class, and then of each group: a coarse label accepts any class that it covers."""
    single = logits.log_softmax(1)
    summed = [single[:, list(group)].logsumexp(1, keepdim=True) for group in groups]
    return torch.cat([single, *summed], dim=1) if groups else single


def cross_entropy(likelihoods: Tensor, target: Tensor, class_weights: Tensor) -> Tensor:
    """The weighted mean over the labelled pixels. Unlike torch's, it is 0 when there are none."""
    losses = F.nll_loss(likelihoods, target, ignore_index=UNLABELLED, reduction="none")
    return _mean(losses, target, class_weights, kept=target != UNLABELLED)


def ohem_cross_entropy(likelihoods: Tensor, target: Tensor, class_weights: Tensor) -> Tensor:
    """Online hard example mining: the weighted mean over the pixels that are not yet learnt."""
    losses = F.nll_loss(likelihoods, target, ignore_index=UNLABELLED, reduction="none").flatten()
    target = target.flatten()
    hard = losses.detach() > -math.log(_HARD_BELOW_PROBABILITY)
    minimum = int(target.numel() * _KEPT_AT_LEAST)
    if hard.sum() < minimum:
        hard[losses.detach().topk(minimum).indices] = True
    return _mean(losses, target, class_weights, kept=hard & (target != UNLABELLED))


def _mean(losses: Tensor, target: Tensor, class_weights: Tensor, *, kept: Tensor) -> Tensor:
    weights = class_weights[target * kept] * kept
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
