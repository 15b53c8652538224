"""DINOv2 (Oquab et al., 2023), frozen: features that carry over from one camera to another."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import torch

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.precision import has_fast_bfloat16
from rt_seg_ros.training.teachers.cache import Cache
from rt_seg_ros.training.teachers.hub import from_pretrained
from rt_seg_ros.weights.card import Preprocessing

DEFAULT_BACKBONE = "facebook/dinov2-small"
_PATCH = 14
_PIXELS = 300_000  # attention takes time by the square of this


class Dino:
    def __init__(self, name: str, device: torch.device, cache: Cache) -> None:
        self.name, self.device, self._cache = name, device, cache

    def features_file(self, view: Rgb) -> Path:
        """Rows x columns x channels in float16: the layer at three quarters, then the last."""
        return self._cache.file(lambda: self._compute(view), self.name, view)

    @cached_property
    def _model(self) -> Any:
        halved = has_fast_bfloat16(self.device)
        # The CPU's fused attention has no fast bfloat16 form.
        attention = "eager" if halved and self.device.type == "cpu" else "sdpa"
        model = from_pretrained("AutoModel", self.name, attn_implementation=attention)
        return model.to(self.device, torch.bfloat16 if halved else torch.float32).eval()

    @torch.no_grad()
    def _compute(self, view: Rgb) -> Any:
        columns, rows = (side // _PATCH for side in Size.of(view))
        pixels = Preprocessing().normalise(as_batch(view, self.device))
        layers = self._model(pixels.to(self._model.dtype), output_hidden_states=True).hidden_states
        chosen = (layers[(len(layers) - 1) * 3 // 4], layers[-1])
        patches = [self._model.layernorm(layer)[0, -rows * columns :] for layer in chosen]
        return torch.cat(patches, 1).reshape(rows, columns, -1).half().cpu().numpy()


def view_of(rgb: Rgb, enlarge: float) -> Rgb:
    """The frame in whole patches, at most `enlarge` times its size."""
    scale = min(enlarge, math.sqrt(_PIXELS / math.prod(Size.of(rgb))))
    size = [max(1, round(side * scale / _PATCH)) * _PATCH for side in Size.of(rgb)]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def as_batch(image: Any, device: torch.device) -> torch.Tensor:
    """From rows x columns x channels to NCHW."""
    return torch.from_numpy(image).to(device).permute(2, 0, 1)[None]
