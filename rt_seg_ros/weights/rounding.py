"""Kernels as small whole numbers, for the int8 engine and for small files."""

import torch
from torch import Tensor

# AVX2 sums pairs of products in 16 bits, which full 8-bit kernels would saturate.
LARGEST_KERNEL_VALUE = 63
_ALREADY_WHOLE = 1e-3


def round_kernel(kernel: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers in int8, and the step of each output channel. Rounding again changes nothing.

    Neighbouring pixels are alike, and most features are positive, so the errors of a kernel's taps
    add up. An edge filter that no longer sums to zero answers to a bright sky. So the taps are
    rounded such that their sums stay right, per input channel and in all (as in Guo et al.,
    "SQuant", ICLR 2022).
    """
    step = kernel.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-12) / LARGEST_KERNEL_VALUE
    taps = (kernel / step).flatten(2)
    whole = taps.round()
    if (whole - taps).abs().max() > _ALREADY_WHOLE:
        sums = taps.sum(2)
        whole = _round_to_totals(taps, _round_to_totals(sums, sums.sum(1).round()))
    whole = whole.clamp(-LARGEST_KERNEL_VALUE, LARGEST_KERNEL_VALUE)
    return whole.view(kernel.shape).to(torch.int8), step


def _round_to_totals(values: Tensor, totals: Tensor) -> Tensor:
    """Along the last axis. Those with the largest remainders are rounded up."""
    floors = values.floor()
    goes_up = torch.arange(values.shape[-1]) < (totals - floors.sum(-1))[..., None]
    return floors.scatter_add(-1, (floors - values).argsort(stable=True), goes_up.to(values.dtype))
