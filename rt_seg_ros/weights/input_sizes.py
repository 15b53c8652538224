"""The size at which the network sees a frame."""

import math
from collections.abc import Sequence
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.sizes import Sides, Size
from rt_seg_ros.weights.card import Card, OnnxCard

_LOGIT_STRIDE = 8
_PATCHES = {"dino": 14}


class InputSizes:
    """Unless fixed: the pixel count that the weights were scored at, in the frame's shape.

    That is never above the frame's size, unless the frame is too small for any network, and it is
    in whole logit cells or patches, so that they line up with the frame.
    """

    def __init__(self, card: Card, fixed: Sides | None) -> None:
        default = card.scored_size if isinstance(card, OnnxCard) else (None, None)
        self._width, self._height = default if fixed is None else _checked(fixed)
        self._scored_pixels = math.prod(card.scored_size)
        self._cell = _PATCHES.get(card.model, _LOGIT_STRIDE)

    def __call__(self, frame_size: Size) -> Size:
        if self._width:
            scale = self._width / frame_size.width
        elif self._height:
            scale = self._height / frame_size.height
        else:
            scale = math.sqrt(self._scored_pixels / math.prod(frame_size))

        def fit(side: int) -> int:
            limit = INPUT_SIDES[-1] if self._width or self._height else side
            cells = min(round(side * scale / self._cell), limit // self._cell)
            return max(cells, math.ceil(INPUT_SIDES[0] / self._cell)) * self._cell

        return Size(self._width or fit(frame_size.width), self._height or fit(frame_size.height))


def _checked(size: Any) -> Sides:
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if is_pair and all(side is None or side in INPUT_SIDES for side in size):
        return size[0] and int(size[0]), size[1] and int(size[1])
    raise SettingError(
        f"input size is {size}; valid: width and height of {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
    )
