"""How an ONNX network takes its image, and what its output means."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rt_seg_ros.core.sizes import Size

Gives = Literal["logits", "probabilities", "labels"]

_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(uint8)": "uint8"}
_ROUNDING = 0.01  # of probabilities in float16


@dataclass(frozen=True)
class OnnxInput:
    name: str
    dtype: str  # numpy's name
    channels_first: bool
    bgr: bool
    fixed_size: Size | None

    def batch(self, pixels: Any) -> Any:
        """From normalised HxWx3 RGB."""
        image = pixels[..., ::-1] if self.bgr else pixels
        image = image.transpose(2, 0, 1) if self.channels_first else image
        return np.ascontiguousarray(image[None], self.dtype)


@dataclass(frozen=True)
class OnnxOutput:
    """Scores without a `class_axis` are the second of two classes', as a sigmoid gives them."""

    name: str
    gives: Gives
    class_axis: int | None = None


def possible_inputs(declared: Any, *, bgr: bool) -> list[OnnxInput]:
    """The layouts that ONNX Runtime's description of an input allows, the likelier first."""
    axes = declared.shape or [None] * 4
    if len(axes) != 4 or declared.type not in _TYPES:
        return []
    sides = [side if isinstance(side, int) and side > 0 else None for side in axes]
    says_last = sides[1] != 3 and (sides[3] == 3 or str(axes[3]).lower().startswith(("c", "num_c")))
    layouts = []
    for first in (not says_last, says_last):
        channels, height, width = sides[1:] if first else (sides[3], sides[1], sides[2])
        if channels in (3, None):
            size = Size(width, height) if width and height else None
            layouts.append(OnnxInput(declared.name, _TYPES[declared.type], first, bgr, size))
    return layouts


def is_one_map(output: Any) -> bool:
    """Whether it holds one value per pixel."""
    return output.squeeze().ndim == 2


def class_axis(output: Any, channels: int, *, channels_first: bool) -> int | None:
    axes = (output.ndim - 3, output.ndim - 1)[:: 1 if channels_first else -1]
    is_batch_of_one = output.ndim == 3 or (output.ndim == 4 and len(output) == 1)
    return next((n for n in axes if is_batch_of_one and output.shape[n] == channels), None)


def are_probabilities(scores: Any, axis: int | None) -> bool:
    within = scores.min() >= 0 and scores.max() <= 1 + _ROUNDING
    return bool(within and (axis is None or np.allclose(scores.sum(axis), 1, atol=_ROUNDING)))
