"""Time from frame to camera-size mask, beside what a plain PyTorch node takes."""

import time
from collections.abc import Callable, Mapping, Sequence

import torch
from tqdm import trange

from rt_seg_ros.arrays import Mask, Rgb, Size
from rt_seg_ros.classes import CITYSCAPES
from rt_seg_ros.engines.reference import reference_logits
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights.card import Card, Weights

Contender = Callable[[Rgb], object]

_WARM_UP_ROUNDS = 2
_SETTLE_SECONDS = 0.03  # the last contender's threads spin for a moment before they sleep


def plain_pytorch(card: Card, input_size: Size, device: torch.device) -> Contender:
    """Eager fp32, 19 classes' logits resized to the camera, argmax. Any weights take as long."""
    network = build_network(card.model, len(CITYSCAPES), card.variant)
    weights = Weights(network.eval().to(device), card)

    def segment(rgb: Rgb) -> Mask:
        return reference_logits(weights, rgb, input_size).argmax(0).byte().cpu().numpy()

    return segment


def race(
    contenders: Mapping[str, Contender], frames: Sequence[Rgb], rounds: int
) -> dict[str, list[float]]:
    """Milliseconds per frame. Contenders alternate, so that other load slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for index in trange(_WARM_UP_ROUNDS + rounds, unit="round", leave=False):
        for name, segment in contenders.items():
            time.sleep(_SETTLE_SECONDS)
            began = time.perf_counter()
            segment(frames[index % len(frames)])
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: each[_WARM_UP_ROUNDS:] for name, each in times.items()}
