"""Moves a fine-tuned network part of the way back to its start (Wortsman et al., CVPR 2022).

That brings back much of what it forgot about other scenes, and costs little on its own.
"""

import copy
import logging
from collections.abc import Callable

from torch import nn

from rt_seg_ros.weights.tensors import State

_MAY_COST = 1  # points of the score

log = logging.getLogger(__name__)


def blend(network: nn.Module, start: State, share: float, score: Callable[[], float]) -> None:
    """`network` stays as it is if the blend scores clearly worse."""
    trained, unblended = copy.deepcopy(network.state_dict()), score()
    for key, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(start[key].to(tensor.device), share)
    if score() < unblended - _MAY_COST:
        log.info("Not blending in the starting weights, as they do not suit these frames")
        network.load_state_dict(trained)
