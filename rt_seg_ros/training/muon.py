"""Muon (Jordan et al., 2024): momentum whose update is made orthogonal.

torch's own Muon takes no convolution kernels and always works in bfloat16, which AVX2 lacks.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from rt_seg_ros.training.precision import has_fast_bfloat16

_MOMENTUM = 0.93
_ADAMW_RMS = 0.2  # scaled to AdamW's typical step, so that both share one learning rate
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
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
        update = orthogonalise(
            direction.bfloat16() if has_fast_bfloat16(kernel.device) else direction
        )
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
