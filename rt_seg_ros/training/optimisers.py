"""The optimisers of a recipe, and their learning rate at each step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from rt_seg_ros.engines.devices import has_fast_bfloat16
from rt_seg_ros.training.learners import Learner
from rt_seg_ros.training.recipe import Recipe

_SGD_MOMENTUM = _POLY_POWER = 0.9  # in all five papers
_MOMENTUM = 0.93
_ADAMW_RMS = 0.2  # scaled to AdamW's typical step, so that both share one learning rate
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_MOST_ROWS = 256  # made orthogonal together; the work grows with their square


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


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al., 2024).

    torch's own Muon takes no convolution kernels and always works in bfloat16, which AVX2 lacks.
    """

    def __init__(self, kernels: Iterable[Any], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                self._update(kernel, group["lr"], group["weight_decay"])

    @torch.no_grad()
    def _update(self, kernel: Tensor, rate: float, weight_decay: float) -> None:
        assert kernel.grad is not None
        gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)  # a view, in channels-last
        if not self.state[kernel]:
            self.state[kernel]["momentum"] = torch.zeros_like(gradient)
        momentum = self.state[kernel]["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        direction = gradient.lerp(momentum, _MOMENTUM)
        direction = direction.bfloat16() if has_fast_bfloat16(kernel.device) else direction
        is_wide = direction.shape[0] < direction.shape[1]
        blocks = direction.split(_MOST_ROWS) if is_wide else [direction]
        update = torch.cat([orthogonalise(block) for block in blocks])
        step = rate * _ADAMW_RMS * max(update.shape) ** 0.5
        rows = kernel.mul_(1 - rate * weight_decay).permute(0, 2, 3, 1)
        rows.sub_(update.reshape(rows.shape), alpha=step)


def orthogonalise(matrix: Tensor, iterations: int = 4) -> Tensor:
    """Bring the singular values near 1.

    Iterating on the small Gram matrix alone is half the work, but diverges in bfloat16.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T, iterations).T
    gram = matrix @ matrix.T
    bound = gram.norm() + 1e-20  # on the largest squared singular value
    gram /= bound
    factor = _newton_schulz(gram)
    if matrix.dtype == torch.bfloat16:
        matrix = (factor / bound.sqrt()) @ matrix
        for _ in range(iterations - 1):
            matrix = _newton_schulz(matrix @ matrix.T) @ matrix
        return matrix
    whitening = factor
    for _ in range(iterations - 1):
        gram = factor @ gram @ factor
        factor = _newton_schulz(gram)
        whitening = factor @ whitening
    return (whitening / bound.sqrt()) @ matrix


def _newton_schulz(gram: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
    factor.diagonal().add_(a)
    return factor
