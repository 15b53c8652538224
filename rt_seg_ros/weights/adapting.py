"""A trained network, refitted for other classes or training heads."""

from dataclasses import replace
from typing import Any

import torch

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.registry import build_network, inference_variant
from rt_seg_ros.weights.card import Weights


def adapted(source: Weights, classes: Classes, options: dict[str, Any]) -> Weights:
    """Classes of the same name keep their classifier. What the source lacks starts at random.

    `options` are added to the source's variant. Its int8 ranges and provenance no longer hold.
    """
    old = source.card
    card = replace(
        old, classes=classes, variant=old.variant | options, int8_ranges={}, provenance={}
    )
    network = build_network(card.model, len(classes), card.variant)
    with torch.device("meta"):
        needed = build_network(card.model, len(old.classes), inference_variant(card.variant))
    found = source.network.state_dict()
    for key, tensor in needed.state_dict().items():
        if key not in found or found[key].shape != tensor.shape:
            raise SettingError(
                f"variant {options} changes {key} of the weights, which are {old.variant}; "
                "keep only the training heads in variant"
            )

    with torch.device("meta"):
        larger = build_network(card.model, len(classes) + 1, card.variant).state_dict()
    old_channels = {each.name: channel for channel, each in enumerate(old.classes)}
    kept = [
        (n, old_channels[each.name]) for n, each in enumerate(classes) if each.name in old_channels
    ]
    for key, tensor in network.state_dict().items():
        if key not in found:
            continue
        is_per_class = larger[key].shape != tensor.shape
        if found[key].shape == tensor.shape and (classes == old.classes or not is_per_class):
            tensor.copy_(found[key])
        elif is_per_class and larger[key].shape[1:] == found[key].shape[1:]:
            ours, theirs = tensor.chunk(len(classes)), found[key].chunk(len(old.classes))
            for channel, old_channel in kept:
                ours[channel].copy_(theirs[old_channel])
    return Weights(network.eval(), card)
