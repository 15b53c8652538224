"""What a run starts from: random weights, a trained backbone, or a trained network."""

from dataclasses import replace
from typing import Any

from rt_seg_ros.core.classes import CITYSCAPES, Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.adapting import adapted
from rt_seg_ros.weights.backbones import load_backbone
from rt_seg_ros.weights.card import Card, OnnxWeights, Weights
from rt_seg_ros.weights.loading import choose_weights


def trainable_weights(model: str | None, choice: str, *, announce: bool = True) -> Weights:
    weights = choose_weights(model or None, choice, announce=announce)
    if isinstance(weights, OnnxWeights):
        raise SettingError(f"{choice} is ONNX, which cannot train; use its checkpoint")
    return weights


def classes_to_learn(recipe: Recipe, first: FrameSet, source: Classes = ()) -> Classes:
    choices = {"data": first.training.classes, "cityscapes": CITYSCAPES, "weights": source}
    return choices[recipe.classes]


def starting_weights(
    recipe: Recipe, source: Weights | None, classes: Classes, size: Size
) -> Weights:
    """The card's provenance names what the numbers came from, as `start`."""
    provenance: dict[str, Any] = {}
    if source:
        weights = adapted(source, classes, recipe.variant)
        # Crops and losses are resized in our way, whatever the source's were.
        preprocessing = replace(weights.card.preprocessing, align_corners=False)
        provenance["start"] = {"weights": recipe.weights} | source.card.provenance
        card = Card(weights.card.model, classes, size, False, weights.card.variant, preprocessing)
        return Weights(weights.network, replace(card, provenance=provenance))
    network = build_network(recipe.model, len(classes), recipe.variant)
    if recipe.backbone:
        provenance["start"] = {"backbone": recipe.backbone} | load_backbone(
            network, recipe.backbone
        )
    card = Card(recipe.model, classes, size, False, recipe.variant, provenance=provenance)
    return Weights(network, card)
