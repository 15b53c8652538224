"""What a run starts from: random weights, an ImageNet backbone, or a trained network."""

from dataclasses import replace

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.adapting import adapted
from rt_seg_ros.weights.backbones import load_backbone
from rt_seg_ros.weights.card import ONNX, Card, Weights
from rt_seg_ros.weights.loading import choose_weights


def starting_weights(recipe: Recipe, frames: LabelledFrames) -> Weights:
    size = Size.of(frames.images[0])
    if recipe.weights:
        source = choose_weights(recipe.model or None, recipe.weights)
        if source.card.model == ONNX:
            raise SettingError(f"{recipe.weights} is ONNX, which cannot train; use its checkpoint")
        weights = adapted(source, frames.classes, recipe.variant)
        # Crops and losses are resized in our way, whatever the source's were.
        preprocessing = replace(weights.card.preprocessing, align_corners=False)
        card = Card(
            weights.card.model, frames.classes, size, False, weights.card.variant, preprocessing
        )
        return Weights(weights.network, card)
    network = build_network(recipe.model, len(frames.classes), recipe.variant)
    if recipe.backbone:
        load_backbone(network, recipe.backbone)
    return Weights(network, Card(recipe.model, frames.classes, size, False, recipe.variant))
