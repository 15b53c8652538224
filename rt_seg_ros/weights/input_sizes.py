"""The size at which the network sees a frame."""

import math
from collections.abc import Sequence
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.sizes import Sides, Size
from rt_seg_ros.weights.card import Card, HubCard, OnnxCard

_LOGIT_STRIDE = 8
_CELLS = {"dino": 14, "hf": 32}  # a patch, and the coarsest map of most models of transformers


class InputSizes:
    """Unless fixed: the pixel count that the weights were scored at, in the frame's shape.

    That is never above the frame's size, unless the frame is too small for any network, and it is
    in whole logit cells or patches, so that they line up with the frame. A model of transformers
    gets the shorter side that it was trained for instead, however small the frame.
    """

    def __init__(self, card: Card, fixed: Sides | None) -> None:
        default = card.scored_size if isinstance(card, OnnxCard) else (None, None)
        self._width, self._height = default if fixed is None else _checked(fixed)
        self._card, self.cell = card, _CELLS.get(card.model, _LOGIT_STRIDE)
        if isinstance(card, HubCard):  # its trained side stays as it is
            self.cell = 1 if card.in_windows else math.gcd(self.cell, card.scored_size.height)

    def __call__(self, frame_size: Size) -> Size:
        card = self._card
        may_enlarge = self._width or self._height or isinstance(card, HubCard)
        if self._width:
            scale = self._width / frame_size.width
        elif self._height:
            scale = self._height / frame_size.height
        elif isinstance(card, HubCard):
            longest = min(card.longest_side or math.inf, INPUT_SIDES[-1])
            scale = min(card.scored_size.height / min(frame_size), longest / max(frame_size))
        else:
            scale = math.sqrt(math.prod(card.scored_size) / math.prod(frame_size))

        def fit(side: int) -> int:
            limit = INPUT_SIDES[-1] if may_enlarge else side
            cells = min(round(side * scale / self.cell), limit // self.cell)
            return max(cells, math.ceil(INPUT_SIDES[0] / self.cell)) * self.cell

        return Size(self._width or fit(frame_size.width), self._height or fit(frame_size.height))


def _checked(size: Any) -> Sides:
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if is_pair and all(side is None or side in INPUT_SIDES for side in size):
        return size[0] and int(size[0]), size[1] and int(size[1])
    raise SettingError(
        f"input size is {size}; valid: width and height of {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
    )
