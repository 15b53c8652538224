"""Plain PyTorch: the definition of a correct mask, and the check of an engine against it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.arrays import Mask, Rgb, Size
from rt_seg_ros.engines.base import Engine, NotFiniteError
from rt_seg_ros.errors import EngineError
from rt_seg_ros.weights.card import Card, Weights

# Rounding may flip near-ties. A pixel is wrong when its class trails the reference's winner by
# more than this share of the typical spread of a pixel's logits.
_NEAR_TIE = {"fp32": 0.01, "fp16": 0.03, "int8": 0.1}
_MAX_WRONG_SHARE = 0.005


def network_input(frame: Tensor, card: Card, input_size: Size) -> Tensor:
    """From HxWx3 uint8 to resized, normalised NCHW."""
    image = F.interpolate(
        frame[None].permute(0, 3, 1, 2).float(), input_size.shape, mode="bilinear"
    )
    return card.preprocessing.normalise(image)


@torch.no_grad()
def reference_logits(weights: Weights, rgb: Rgb, input_size: Size) -> Tensor:
    """Classes x height x width, at the frame's size, on the device that holds the network."""
    frame = torch.from_numpy(rgb.copy()).to(next(weights.network.parameters()).device)
    logits = weights.network(network_input(frame, weights.card, input_size).contiguous())
    if not logits.isfinite().all():
        raise NotFiniteError
    corners = weights.card.align_corners
    return F.interpolate(logits, rgb.shape[:2], mode="bilinear", align_corners=corners)[0]


def reference_mask(weights: Weights, rgb: Rgb, input_size: Size) -> Mask:
    return weights.card.class_ids[
        reference_logits(weights, rgb, input_size).argmax(0).cpu().numpy()
    ]


def check_engine(engine: Engine, weights: Weights, rgb: Rgb, input_size: Size) -> None:
    mask = engine.open_pipeline()(rgb, input_size, False)().mask
    logits = reference_logits(weights, rgb, input_size).numpy()
    best = logits.max(0)
    tolerance = _NEAR_TIE[engine.precision] * (best - logits.min(0)).mean()
    acceptable = (weights.card.class_ids[:, None, None] == mask) & (logits >= best - tolerance)
    wrong = 1 - np.mean(acceptable.any(0))
    if wrong > _MAX_WRONG_SHARE:
        raise EngineError(f"it disagrees with the PyTorch reference on {wrong:.1%} of the pixels")
