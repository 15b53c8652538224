"""The optimisers of a recipe, and their learning rate at each step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from rt_seg_ros.training.learners import Learner
from rt_seg_ros.training.muon import Muon
from rt_seg_ros.training.recipe import Recipe

_SGD_MOMENTUM = _POLY_POWER = 0.9  # in all five papers


def make_optimisers(learner: Learner, recipe: Recipe) -> list[torch.optim.Optimizer]:
    network, parts = learner.network, learner.backbone_parts
    backbone = {each for part in parts for each in network.get_submodule(part).parameters()}
    trained = [parameter for parameter in learner.parameters() if parameter.requires_grad]

    def groups(parameters: Iterable[Tensor]) -> list[dict[str, Any]]:
        by_factor: dict[float, list[Tensor]] = {}
        for parameter in parameters:
            factor = recipe.backbone_rate_factor if parameter in backbone else 1
            by_factor.setdefault(factor, []).append(parameter)
        return [{"params": members, "factor": factor} for factor, members in by_factor.items()]

    rate, decay = recipe.learning_rate, recipe.weight_decay
    if recipe.optimiser == "sgd":
        return [torch.optim.SGD(groups(trained), rate, _SGD_MOMENTUM, weight_decay=decay)]
    dense = {layer.weight for layer in learner.modules() if _suits_muon(layer)}
    return [
        Muon(groups(each for each in trained if each in dense), rate, decay),
        torch.optim.AdamW(
            groups(each for each in trained if each not in dense), rate, weight_decay=0
        ),
    ]


def learning_rate(recipe: Recipe, step: int) -> float:
    """Rises, then falls to zero: throughout (`poly`), or over the last `decay_share` (`linear`)."""
    rising, left = (step + 1) / recipe.warmup_steps, 1 - step / recipe.steps
    falling = left**_POLY_POWER if recipe.schedule == "poly" else left / recipe.decay_share
    return recipe.learning_rate * min(rising, 1, falling)


def _suits_muon(layer: nn.Module) -> bool:
    """It has nothing to offer to depthwise kernels and to per-pixel classifiers."""
    if not isinstance(layer, nn.Conv2d) or layer.groups > 1:
        return False
    return layer.bias is None or layer.kernel_size != (1, 1)
