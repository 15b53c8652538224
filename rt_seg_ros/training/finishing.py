"""Last changes to a trained network, which need no further steps."""

import copy
import logging
from collections.abc import Callable, Mapping
from functools import cache

import torch
from torch import nn

from rt_seg_ros.models.registry import build_network, inference_variant
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.tensors import State

_MAY_COST = 1  # points of the score
_LARGEST_SHARE = 0.9

log = logging.getLogger(__name__)


def blend(network: nn.Module, start: State, share: float, score: Callable[[], float]) -> None:
    """Moves a fine-tuned network part of the way back to its start (Wortsman et al., CVPR 2022).

    That brings back much of what it forgot about other scenes, and costs little on its own.
    The start's `share` grows while the blend scores below the start, and is 0 if it harms.
    """
    trained = copy.deepcopy(network.state_dict())

    def load(share: float) -> None:
        for key, tensor in network.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(trained[key].lerp(start[key].to(tensor.device), share))

    @cache
    def score_with(share: float) -> float:
        load(share)
        return score()

    while score_with(share) < score_with(1) and share < _LARGEST_SHARE:
        share = (1 + share) / 2
    if score_with(share) < score_with(0) - _MAY_COST:
        share = 0
    load(share)
    log.info("The starting weights make up %.0f %% of the result", 100 * share)


def shift_classes(weights: Weights, shifts: Mapping[str, float]) -> None:
    """Adds to the logits of the named classes, which trades their misses for false alarms."""
    if not shifts:
        return
    card, state = weights.card, weights.network.state_dict()
    with torch.device("meta"):
        larger = build_network(card.model, len(card.classes) + 1, inference_variant(card.variant))
    bias = next(
        state[key]
        for key, each in larger.state_dict().items()
        if key.endswith("bias") and each.shape != state[key].shape
    )
    for part, each in zip(bias.chunk(len(card.classes)), card.classes, strict=True):
        part += shifts.get(each.name, 0)
