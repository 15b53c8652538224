"""Finds int8 ranges for a network, and the layers that must stay in float."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.int8 import LARGEST_KERNEL_VALUE, byte_limits
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
from rt_seg_ros.engines.reference import network_input
from rt_seg_ros.engines.self_check import check_engine
from rt_seg_ros.models.blocks import Network, fold_batch_norm
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.native import quantise_kernel

InputSizeFor = Callable[[Size], Size]
Segment = Callable[[Rgb], Mask]

_CLIPPED_SHARE = 1e-5  # a few outliers would otherwise take most of the 256 levels
_SENSITIVITY_FRAMES = 8
_POPULAR_SIZE = Size(1024, 512)  # users raise the input to this, and should keep int8 there


def calibrate(
    weights: Weights,
    frames: Sequence[Rgb],
    input_size_for: InputSizeFor,
    is_accurate: Callable[[Segment], bool],
) -> Int8Ranges:
    """Ranges with which the int8 engine passes its self-check and `is_accurate`.

    For that, ever more of the most sensitive layers get no range: at worst, all.
    """

    street = RenderedDrive().frame(0)
    own = input_size_for(Size.of(street))
    checked_sizes = {own, _POPULAR_SIZE} if own.width >= _POPULAR_SIZE.width / 2 else {own}

    def images(count: int) -> Iterable[Tensor]:
        for rgb in frames[:count]:
            yield network_input(torch.tensor(rgb), weights.card, input_size_for(Size.of(rgb)))

    def passes(ranges: Int8Ranges) -> bool:
        engine = OpenVinoEngine(weights.with_int8_ranges(ranges), "int8")
        try:
            for size in checked_sizes:
                check_engine(engine, weights, street, size)
        except EngineError:
            return False
        return is_accurate(segment_with(engine, input_size_for))

    ranges = measure_ranges(weights.network, images(len(frames)))
    if passes(ranges):
        return ranges
    ranked, spared = by_sensitivity(weights.network, ranges, images(_SENSITIVITY_FRAMES)), 1
    while spared < len(ranked):
        if passes(kept := {name: ranges[name] for name in ranked[spared:]}):
            return kept
        spared *= 2
    return {}


def segment_with(engine: OpenVinoEngine, input_size_for: InputSizeFor) -> Segment:
    lane = Lane(engine, input_size_for)
    return lambda rgb: lane.segment(rgb).mask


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
            kernel = torch.mul(*quantise_kernel(layer.weight, largest=LARGEST_KERNEL_VALUE))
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
