"""What each convolution's input spans, and how much its rounding matters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rt_seg_ros.engines.int8 import byte_limits
from rt_seg_ros.models.blocks import Network, fold_batch_norm
from rt_seg_ros.weights.card import Int8Ranges
from rt_seg_ros.weights.rounding import round_kernel

_CLIPPED_SHARE = 1e-5  # a few outliers would otherwise take most of the 256 levels


def measure_ranges(network: Network, images: Iterable[Tensor]) -> Int8Ranges:
    """Of each convolution's input."""
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def observe(name: str, _: nn.Module, inputs: tuple[Tensor], __: Tensor) -> None:
        if inputs[0].shape[2:] != (1, 1):  # attention on global averages is cheap: keep it float
            values = inputs[0].permute(0, 2, 3, 1).flatten()
            outliers = 1 + int(len(values) * _CLIPPED_SHARE)
            low, high = (values.topk(outliers, largest=end).values[-1] for end in (False, True))
            seen[name].append((float(low), float(high)))

    observed = _observed(network, observe)
    for image in images:
        observed(image)
    return {
        name: (float(np.quantile(spans, 0.1, 0)[0]), float(np.quantile(spans, 0.9, 0)[1]))
        for name, spans in seen.items()
    }


def by_sensitivity(network: Network, ranges: Int8Ranges, images: Iterable[Tensor]) -> list[str]:
    """The layers, starting with the one whose rounding moves the winning class's lead the most.

    To first order that is its error times the lead's gradient, so one backward pass ranks them all.
    """
    harm: Counter[str] = Counter()

    @torch.no_grad()
    def observe(name: str, layer: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        def weigh(gradient: Tensor) -> None:
            harm[name] += (gradient * error).sum((2, 3)).square().sum().item()  # type: ignore[assignment]

        if name in ranges:
            low, high = byte_limits(*ranges[name])
            step = (high - low) / 255
            rounded = (inputs[0].clamp(low, high) / step).round() * step
            kernel = torch.mul(*round_kernel(layer.weight))
            error = layer._conv_forward(rounded, kernel, layer.bias) - output
            output.register_hook(weigh)

    observed, generator = _observed(network, observe), torch.Generator().manual_seed(0)
    for image in images:
        best, second = observed(image.requires_grad_()).topk(2, dim=1).values.unbind(1)
        lead = best - second
        # Only near-ties can flip. Random signs keep the pixels' errors from cancelling.
        lead.backward(torch.randn(lead.shape, generator=generator) * (-lead.detach()).exp())
    return sorted(ranges, key=lambda name: -harm[name])


def _observed(network: Network, observe: Callable[..., None]) -> Network:
    folded = fold_batch_norm(network)
    for name, layer in folded.named_modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_hook(partial(observe, name))
    return folded
