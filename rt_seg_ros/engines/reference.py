"""Plain PyTorch: the definition of a correct mask, and the check of an engine against it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, NotFiniteError
from rt_seg_ros.weights.card import Card, Weights

# Rounding may flip near-ties. A pixel is wrong when its class trails the reference's winner by
# more than this share of the typical spread of a pixel's logits.
_NEAR_TIE = {"fp32": 0.01, "fp16": 0.03, "int8": 0.1}
_MAX_WRONG_SHARE = 0.005
_SMALLEST_PROBABILITY = 1e-7  # keeps its logarithm finite, in fp16 too


def network_input(frame: Tensor, card: Card, input_size: Size) -> Tensor:
    """From HxWx3 uint8 to resized, normalised NCHW."""
    return card.preprocessing.normalise(resized_image(frame, card, input_size))


def resized_image(frame: Tensor, card: Card, size: Size) -> Tensor:
    """From HxWx3 uint8 to NCHW floats on 0-255."""
    image, corners = frame[None].permute(0, 3, 1, 2).float(), card.preprocessing.align_corners
    return F.interpolate(image, size.shape, mode="bilinear", align_corners=corners)


def resize_logits(logits: Tensor, card: Card, size: Size) -> Tensor:
    """In the way that the weights were scored."""
    if card.resized == "labels":
        return F.interpolate(logits, size.shape, mode="nearest-exact")
    scores = logits.softmax(1) if card.resized == "probabilities" else logits
    scores = F.interpolate(scores, size.shape, mode="bilinear", align_corners=card.align_corners)
    return scores.clamp(min=_SMALLEST_PROBABILITY).log() if card.resized != "logits" else scores


@torch.no_grad()
def reference_logits(weights: Weights, rgb: Rgb, input_size: Size) -> Tensor:
    """Classes x height x width, at the frame's size, on the device that holds the network."""
    frame = torch.from_numpy(rgb.copy()).to(weights.network.device)
    logits = weights.network(network_input(frame, weights.card, input_size).contiguous())
    if not logits.isfinite().all():
        raise NotFiniteError
    return resize_logits(logits, weights.card, Size.of(rgb))[0]


def reference_mask(weights: Weights, rgb: Rgb, input_size: Size) -> Mask:
    winners = reference_logits(weights, rgb, input_size).max(0).indices  # faster than argmax
    return weights.card.class_ids[winners.cpu().numpy()]


def check_engine(engine: Engine, weights: Weights, rgb: Rgb, input_size: Size) -> None:
    with ThreadPoolExecutor(1) as aside:  # the engine's first frame compiles, on one core
        expected = aside.submit(reference_logits, weights, rgb, input_size)
        mask = engine.open_pipeline()(rgb, input_size, False)().mask
    logits = expected.result().numpy()
    best = logits.max(0)
    tolerance = _NEAR_TIE[engine.precision] * (best - logits.min(0)).mean()
    acceptable = (weights.card.class_ids[:, None, None] == mask) & (logits >= best - tolerance)
    wrong = 1 - np.mean(acceptable.any(0))
    if wrong > _MAX_WRONG_SHARE:
        raise EngineError(f"it disagrees with the PyTorch reference on {wrong:.1%} of the pixels")
