"""The project's own format: safetensors, with the card as JSON in its metadata."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from safetensors.torch import save

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.core.limits import MAX_CARD_BYTES
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.weights import dino_backbone
from rt_seg_ros.weights.card import Backbone, Card, Weights
from rt_seg_ros.weights.rounding import round_kernel
from rt_seg_ros.weights.tensors import State, TensorFile

FORMAT_VERSION = 4  # each version added keys to the card, whose defaults suit the earlier ones
_SCALE = ":scale"  # suffix of the tensor that holds an int8 kernel's step per output channel
_SMALLEST_QUANTISED_KERNEL = 4096  # smaller ones cost accuracy and save nothing
_TEACHER_VERSION = 1

Described = TypeVar("Described")


@dataclass(frozen=True)
class _TeacherCard:
    """Of the teachers' files of 0.3.0, which hold the head of a dino."""

    backbone: str
    classes: Classes
    provenance: dict[str, Any]


def save_weights(weights: Weights, path: Path, *, int8: bool = False) -> None:
    """With `int8`, kernels take a quarter of the space; they are floats again once loaded.

    They are rounded as the int8 engine rounds them, so that it adds no error of its own to them.
    """
    if weights.card.model not in MODELS:
        raise WeightsError(
            "only networks of ours can be written as a weights file; "
            "run this one as it is, or let it teach one with `rt-seg adapt`"
        )
    tensors = {}
    for key, tensor in weights.network.state_dict().items():
        if weights.card.backbone and key.startswith(dino_backbone.PREFIX):
            continue
        tensors[key] = tensor.cpu().contiguous()
        if int8 and tensor.ndim == 4 and tensor.numel() >= _SMALLEST_QUANTISED_KERNEL:
            tensors[key], tensors[key + _SCALE] = round_kernel(tensors[key])
    metadata = {"format_version": str(FORMAT_VERSION), "card": json.dumps(asdict(weights.card))}
    write_file(path, save(tensors, metadata))


def is_native(file: TensorFile) -> bool:
    return "card" in file.meta or "teacher" in file.meta


def translate(file: TensorFile, backbone_copy: Path | None = None) -> tuple[Card, State]:
    """With the tensors of the backbone that the card names, from `backbone_copy` if given."""
    if "card" in file.meta:
        card, tensors = _described(file, Card, "card", FORMAT_VERSION), _as_floats(file.state)
    else:
        teacher = _described(file, _TeacherCard, "teacher", _TEACHER_VERSION)
        card = Card("dino", teacher.classes, dino_backbone.DEFAULT_SIZE, align_corners=False)
        card = replace(card, provenance=teacher.provenance, backbone=Backbone(teacher.backbone))
        tensors = {f"head.{key}": each for key, each in file.state.items()}
    if not card.backbone:
        return card, tensors
    opened = dino_backbone.open_backbone(card.backbone, backbone_copy)
    card = replace(card, backbone=opened.backbone, variant=card.variant or opened.variant)
    return card, tensors | opened.state


def _described(file: TensorFile, kind: type[Described], key: str, newest: int) -> Described:
    path, _, metadata = file
    if metadata.get("format_version") not in [str(n + 1) for n in range(newest)]:
        raise WeightsError(
            f"{path} has format version {metadata.get('format_version')}, and this release reads "
            f"up to version {newest}; upgrade rt_seg_ros"
        )
    if len(str(metadata[key])) > MAX_CARD_BYTES:
        raise WeightsError(f"{path} has a card of over {MAX_CARD_BYTES >> 20} MiB; shorten it")
    try:
        return filled(kind, json.loads(metadata[key]), "its card")
    except (RecursionError, TypeError, ValueError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise WeightsError(f"{path} has damaged metadata ({cause}); copy it again") from error


def _as_floats(tensors: State) -> State:
    for key in [key for key in tensors if key + _SCALE in tensors]:
        kernel = tensors[key]
        if kernel.ndim == 4 and tensors[key + _SCALE].shape == (len(kernel), 1, 1, 1):
            tensors[key] = kernel * tensors.pop(key + _SCALE)
    return tensors
