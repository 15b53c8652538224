"""Plain PyTorch: the definition of a correct result."""

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNSURE_BELOW
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import SMALLEST_PROBABILITY, NotFiniteError
from rt_seg_ros.weights.card import Card, Weights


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
    return scores.clamp(min=SMALLEST_PROBABILITY).log() if card.resized != "logits" else scores


def unsure_share(logits: Tensor) -> Tensor:
    """Of the cells of NCHW logits, before any resizing."""
    return (logits.softmax(1).amax(1) < UNSURE_BELOW).float().mean()


@torch.no_grad()
def head_logits(weights: Weights, rgb: Rgb, input_size: Size) -> Tensor:
    """NCHW, at the head's own resolution, on the device that holds the network."""
    frame = torch.from_numpy(rgb.copy()).to(weights.network.device)
    logits: Tensor = weights.network(network_input(frame, weights.card, input_size).contiguous())
    if not logits.isfinite().all():
        raise NotFiniteError
    return logits


def reference_logits(weights: Weights, rgb: Rgb, input_size: Size) -> Tensor:
    """Classes x height x width, at the frame's size."""
    return resize_logits(head_logits(weights, rgb, input_size), weights.card, Size.of(rgb))[0]


def reference_mask(weights: Weights, rgb: Rgb, input_size: Size) -> Mask:
    winners = reference_logits(weights, rgb, input_size).max(0).indices  # faster than argmax
    return weights.card.class_ids[winners.cpu().numpy()]
