"""Moves a fine-tuned network part of the way back to its start (Wortsman et al., CVPR 2022).

That brings back much of what it forgot about other scenes, and costs little on its own.
"""

import copy
import logging
from collections.abc import Callable
from functools import cache

from torch import nn

from rt_seg_ros.weights.tensors import State

_MAY_COST = 1  # points of the score
_LARGEST_SHARE = 0.9

log = logging.getLogger(__name__)


def blend(network: nn.Module, start: State, share: float, score: Callable[[], float]) -> None:
    """The start's `share` grows while the blend scores below the start, and is 0 if it harms."""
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
