"""Fills a network's backbone from an ImageNet classifier, or from weights of ours."""

import math
import re
from pathlib import Path
from typing import Any

import torch

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.models.blocks import ConvBN, Network
from rt_seg_ros.weights import hub, native
from rt_seg_ros.weights.catalogue import BACKBONES
from rt_seg_ros.weights.published import stdc
from rt_seg_ros.weights.published.renaming import RESNET, rename
from rt_seg_ros.weights.tensors import first_fault, read_tensors


def load_backbone(network: Network, source: str) -> dict[str, Any]:
    """`source` is a file, a catalogue name, or a ResNet of timm on the Hugging Face hub.

    Returns its provenance, if it has one.
    """
    if not network.BACKBONE:
        raise SettingError(f"{type(network).__name__} has no ImageNet backbone; drop backbone")
    file = read_tensors(_find(source))
    found, provenance = file.state, {}
    prefixes = tuple(f"{part}." for part in network.BACKBONE)
    if "card" in file.meta:
        card, trained = native.translate(file)
        provenance = card.provenance
        found = {key: trained[key] for key in trained if key.startswith(prefixes)}
    elif any(key.startswith(("features.", "stages.")) for key in found):
        found = stdc.imagenet_backbone(found)
    else:
        found = rename({f"backbone.{key}": found[key] for key in found}, RESNET, r"backbone\.fc\.")
    needed = {key: each for key, each in network.state_dict().items() if key.startswith(prefixes)}
    if fault := first_fault(found, needed):
        raise WeightsError(
            f"backbone {source} does not fit: {fault}; check the model, and the variant's depth "
            "and form (imagenet for timm's and torchvision's ResNets)"
        )
    network.load_state_dict(found, strict=False)
    for name, block in network.named_modules():
        if isinstance(block, ConvBN) and name.startswith(prefixes):
            _normalise_kernel(block)
    return provenance


def _find(source: str) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if source in BACKBONES:
        return BACKBONES[source].fetch()
    if not re.fullmatch(r"timm/[\w.-]+", source):
        raise WeightsError(
            f"backbone {source} is not a file; give a file's path, {', '.join(BACKBONES)}, "
            "or a name such as timm/resnet18.a1_in1k"
        )
    return hub.fetch(source, "model.safetensors", otherwise="give a file's path")


@torch.no_grad()
def _normalise_kernel(block: Any) -> None:
    """Scales the kernel to the size of He's initialisation, without changing the block's output.

    A kernel learns more slowly the larger it is, and timm's are up to ten times that size.
    """
    kernel, norm = block.conv.weight, block.bn
    scale = math.sqrt(2 * len(kernel)) / kernel.norm()
    before = (norm.running_var + norm.eps).sqrt()
    kernel *= scale
    norm.running_mean *= scale
    norm.running_var *= scale**2
    norm.weight *= (norm.running_var + norm.eps).sqrt() / (before * scale)
