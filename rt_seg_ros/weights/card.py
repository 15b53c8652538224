"""A trained network, and its card: all that must be known to run it. Neither imports torch."""

import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network, inference_variant

if TYPE_CHECKING:
    from torch import Tensor

    from rt_seg_ros.models.blocks import Network
    from rt_seg_ros.weights.onnx.network import OnnxNetwork

Int8Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Preprocessing:
    """Applied to RGB on 0-255. The defaults are ImageNet's."""

    mean: tuple[float, ...] = (123.675, 116.28, 103.53)
    std: tuple[float, ...] = (58.395, 57.12, 57.375)
    align_corners: bool = False  # how the frame is resized

    def normalise(self, images: "Tensor") -> "Tensor":
        """NCHW in, NCHW out."""
        import torch

        mean, std = torch.tensor([self.mean, self.std], device=images.device)[..., None, None]
        return (images - mean) / std


@dataclass(frozen=True)
class Backbone:
    """A frozen part of the network that has a file of its own."""

    name: str  # on the hub, or its folder or file
    sha256: str = ""  # of that file


@dataclass(frozen=True)
class Card:
    model: str
    classes: Classes  # one per logit channel, in order
    scored_size: Size  # the input size that the weights were scored at
    align_corners: bool  # how the logits were resized in training
    variant: dict[str, Any] = field(default_factory=dict)
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    int8_ranges: Int8Ranges = field(default_factory=dict)  # of each convolution's input
    provenance: dict[str, Any] = field(default_factory=dict)  # data, licence, recipe, scores
    resized: Literal["logits", "probabilities", "labels"] = "logits"  # to the frame's size
    unsure_share: float | None = None  # of the validation pixels; see UNSURE_BELOW
    backbone: Backbone | None = None  # if set, the weights file holds all but its tensors

    @property
    def class_ids(self) -> Mask:
        """The mask value of each logit channel."""
        return np.array([each.id for each in self.classes], np.uint8)

    @property
    def measures_own_ranges(self) -> bool:
        """Whether its engine finds the ranges for int8, so that a file holds none."""
        return self.model == "dino"


@dataclass(frozen=True)
class OnnxCard(Card):
    """Its `model` is only a name to show. Frames are stretched to its `scored_size`."""

    channel_ids: tuple[int, ...] = ()  # the classes' ids, and UNLABELLED for a background channel

    @property
    def class_ids(self) -> Mask:
        return np.array(self.channel_ids, np.uint8)


@dataclass(frozen=True)
class HubCard(Card):
    """Of a model of transformers. `scored_size` is a square of the shorter side that it learnt."""

    longest_side: int | None = None
    in_windows: bool = False  # of that square, which fit an input of any size


@dataclass(eq=False)
class Weights:
    network: "Network"
    card: Card

    def with_int8_ranges(self, ranges: Int8Ranges) -> "Weights":
        return Weights(self.network, replace(self.card, int8_ranges=ranges))

    def without_training_heads(self) -> "Weights":
        """A copy on the CPU, in eval mode."""
        if isinstance(self.card, HubCard):  # it has none
            return Weights(copy.deepcopy(self.network).cpu(), self.card)
        card = replace(self.card, variant=inference_variant(self.card.variant))
        network = build_network(card.model, len(card.classes), card.variant)
        network.load_state_dict(self.network.state_dict(), strict=False)
        return Weights(network.eval(), card)


class OnnxWeights(Weights):
    """A graph that can be run, but not trained, calibrated or exported."""

    card: OnnxCard

    def __init__(self, network: "OnnxNetwork", card: OnnxCard) -> None:
        self.onnx, self.card = network, card

    @cached_property
    def network(self) -> "Network":  # type: ignore[override]
        """Only this needs torch."""
        from rt_seg_ros.weights.onnx.as_module import OnnxModule

        return OnnxModule(self.onnx)
