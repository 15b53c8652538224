"""The project's own format: safetensors, with the card as JSON in its metadata."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor

from rt_seg_ros.core.classes import SegmentClass
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Card, Preprocessing, Weights
from rt_seg_ros.weights.tensors import State, TensorFile

FORMAT_VERSION = 2  # version 1 lacks two keys of the card, whose defaults suit it
_SCALE = ":scale"  # suffix of the tensor that holds an int8 kernel's step per output channel
_SMALLEST_QUANTISED_KERNEL = 4096  # smaller ones cost accuracy and save nothing


def save_weights(weights: Weights, path: Path, *, int8: bool = False) -> None:
    """With `int8`, kernels take a quarter of the space; they are floats again once loaded."""
    tensors = {}
    for key, tensor in weights.network.state_dict().items():
        tensors[key] = tensor.cpu().contiguous()
        if int8 and tensor.ndim == 4 and tensor.numel() >= _SMALLEST_QUANTISED_KERNEL:
            tensors[key], tensors[key + _SCALE] = quantise_kernel(tensors[key], largest=127)
    metadata = {"format_version": str(FORMAT_VERSION), "card": json.dumps(asdict(weights.card))}
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_bytes(save(tensors, metadata))
    unfinished.replace(path)


def quantise_kernel(kernel: Tensor, *, largest: int) -> tuple[Tensor, Tensor]:
    """Whole numbers within ±`largest`, and the step of each output channel."""
    step = kernel.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-12) / largest
    return (kernel / step).round().to(torch.int8), step


def translate(file: TensorFile) -> tuple[Card, State]:
    path, tensors, metadata = file
    if metadata.get("format_version") not in ("1", str(FORMAT_VERSION)):
        raise WeightsError(
            f"{path} has format version {metadata.get('format_version')}, and this release reads "
            f"up to version {FORMAT_VERSION}; upgrade rt_seg_ros"
        )
    for key in [key for key in tensors if key + _SCALE in tensors]:
        tensors[key] = tensors[key] * tensors.pop(key + _SCALE)
    try:
        return _card(json.loads(metadata["card"])), tensors
    except (KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} has damaged metadata ({error!r}); copy it again") from error


def _card(stored: dict[str, Any]) -> Card:
    preprocessing = stored["preprocessing"]
    mean, std = tuple(preprocessing["mean"]), tuple(preprocessing["std"])
    rebuilt: dict[str, Any] = {
        "classes": tuple(
            SegmentClass(each["id"], each["name"], tuple(each["color"]), tuple(each["covers"]))
            for each in stored["classes"]
        ),
        "scored_size": Size(*stored["scored_size"]),
        "preprocessing": Preprocessing(**preprocessing | {"mean": mean, "std": std}),
        "int8_ranges": {name: tuple(span) for name, span in stored["int8_ranges"].items()},
    }
    return Card(**stored | rebuilt)
