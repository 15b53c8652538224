"""What a run starts from: random weights, a trained backbone, or a trained network."""

from dataclasses import replace
from typing import Any

from rt_seg_ros.core.classes import CITYSCAPES, ROAD_SCENE, Classes
from rt_seg_ros.core.sizes import Size, parse_size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.adapting import adapted
from rt_seg_ros.weights.backbones import load_backbone
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.dino_backbone import DEFAULT_BACKBONE, fresh_dino
from rt_seg_ros.weights.loading import choose_weights, require_trainable


def trainable_weights(model: str | None, choice: str, *, announce: bool = True) -> Weights:
    weights = choose_weights(model or None, choice, announce=announce)
    require_trainable(weights, choice)
    return weights


def classes_to_learn(recipe: Recipe, first: FrameSet, source: Classes = ()) -> Classes:
    choices = {"data": first.training.classes, "weights": source}
    return (choices | {"cityscapes": CITYSCAPES, "with_obstacle": ROAD_SCENE})[recipe.classes]


def starting_weights(
    recipe: Recipe, source: Weights | None, classes: Classes, frame_size: Size
) -> Weights:
    """The card's provenance names what the numbers came from, as `start`."""
    start: dict[str, Any] = {}
    if source:
        weights = adapted(source, classes, recipe.variant)
        start = {"weights": recipe.weights or "the teacher"} | source.card.provenance
    elif recipe.network == "dino":
        weights = fresh_dino(recipe.backbone or DEFAULT_BACKBONE, classes)
        start = {"backbone": recipe.backbone or DEFAULT_BACKBONE}
    else:
        network = build_network(recipe.model, len(classes), recipe.variant)
        weights = Weights(network, Card(recipe.model, classes, frame_size, False, recipe.variant))
        if recipe.backbone:
            start = {"backbone": recipe.backbone} | load_backbone(network, recipe.backbone)
    card = weights.card
    size = card.scored_size if card.model == "dino" else frame_size
    # Crops and losses are resized in our way, whatever the source's were.
    card = replace(
        card,
        scored_size=parse_size(recipe.score_size, "") if recipe.score_size else size,
        align_corners=False,
        resized="logits",
        preprocessing=replace(card.preprocessing, align_corners=False),
        unsure_share=None,
        provenance={"start": start} if start else {},
    )
    return Weights(weights.network, card)
