"""The project's own format: safetensors, with the card as JSON in its metadata."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors.torch import save

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.core.limits import MAX_CARD_BYTES
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.rounding import round_kernel
from rt_seg_ros.weights.tensors import State, TensorFile

FORMAT_VERSION = 3  # each version added keys to the card, whose defaults suit the earlier ones
_SCALE = ":scale"  # suffix of the tensor that holds an int8 kernel's step per output channel
_SMALLEST_QUANTISED_KERNEL = 4096  # smaller ones cost accuracy and save nothing


def save_weights(weights: Weights, path: Path, *, int8: bool = False) -> None:
    """With `int8`, kernels take a quarter of the space; they are floats again once loaded.

    They are rounded as the int8 engine rounds them, so that it adds no error of its own to them.
    """
    tensors = {}
    for key, tensor in weights.network.state_dict().items():
        tensors[key] = tensor.cpu().contiguous()
        if int8 and tensor.ndim == 4 and tensor.numel() >= _SMALLEST_QUANTISED_KERNEL:
            tensors[key], tensors[key + _SCALE] = round_kernel(tensors[key])
    metadata = {"format_version": str(FORMAT_VERSION), "card": json.dumps(asdict(weights.card))}
    write_file(path, save(tensors, metadata))


def translate(file: TensorFile) -> tuple[Card, State]:
    path, tensors, metadata = file
    if metadata.get("format_version") not in [str(n + 1) for n in range(FORMAT_VERSION)]:
        raise WeightsError(
            f"{path} has format version {metadata.get('format_version')}, and this release reads "
            f"up to version {FORMAT_VERSION}; upgrade rt_seg_ros"
        )
    for key in [key for key in tensors if key + _SCALE in tensors]:
        kernel = tensors[key]
        if kernel.ndim == 4 and tensors[key + _SCALE].shape == (len(kernel), 1, 1, 1):
            tensors[key] = kernel * tensors.pop(key + _SCALE)
    if len(str(metadata["card"])) > MAX_CARD_BYTES:
        raise WeightsError(f"{path} has a card of over {MAX_CARD_BYTES >> 20} MiB; shorten it")
    try:
        return filled(Card, json.loads(metadata["card"]), "its card"), tensors
    except (RecursionError, TypeError, ValueError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise WeightsError(f"{path} has damaged metadata ({cause}); copy it again") from error
