"""From frames to masks. The node, the commands and the benchmark all go through this class."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from rt_seg_ros.arrays import Rgb, Size
from rt_seg_ros.engines.base import Lane, Segmentation
from rt_seg_ros.engines.selection import start_engine
from rt_seg_ros.errors import SettingError
from rt_seg_ros.limits import INPUT_SIDES
from rt_seg_ros.settings import Sides
from rt_seg_ros.weights.loading import choose_weights

_LOGIT_STRIDE = 8

log = logging.getLogger(__name__)


class Segmenter:
    """A network on the fastest engine that passes its self-check. Safe to share between threads.

    `weights` is a path, or unset for the bundled file. `model` defaults to what that file holds.
    `input_size` is the (width, height) fed to the network; see `input_size_for` for its default.
    With None for one side, that side follows the frame's shape.
    """

    def __init__(
        self,
        model: str | None = None,
        weights: str | Path | None = None,
        input_size: Sides | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._width, self._height = (None, None) if input_size is None else _checked(input_size)
        loaded = choose_weights(model, weights)
        self.card = loaded.card
        self.classes = loaded.card.classes
        self.engine = start_engine(loaded, device, precision, self.input_size_for)
        self._lane = self.open_lane()
        log.info("Running %s with %s", self.card.model, self.engine)

    def __call__(self, rgb: Rgb, *, confidence: bool = False) -> Segmentation:
        """Segment one HxWx3 uint8 frame of any size."""
        return self._lane.submit(rgb, confidence=confidence).result()

    def stream(self, frames: Iterable[Rgb]) -> Iterator[Segmentation]:
        """One result per frame, in order. The next frames are read while one is computed."""
        pending: deque[Future[Segmentation]] = deque()
        for rgb in frames:
            pending.append(self._lane.submit(rgb))
            if len(pending) > self.engine.frames_in_flight:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()

    def open_lane(self) -> Lane:
        """A way through the engine with its own streams and buffers, for one camera."""
        return Lane(self.engine, self.input_size_for)

    def input_size_for(self, frame_size: Size) -> Size:
        """Unless fixed: the pixel count that the weights were scored at, in the frame's shape.

        It is never above the frame's size, and in whole logit cells, so that they line up with it.
        """
        if self._width:
            scale = self._width / frame_size.width
        elif self._height:
            scale = self._height / frame_size.height
        else:
            scale = math.sqrt(math.prod(self.card.scored_size) / math.prod(frame_size))

        def fit(side: int) -> int:
            limit = INPUT_SIDES[-1] if self._width or self._height else side
            cells = min(round(side * scale / _LOGIT_STRIDE), limit // _LOGIT_STRIDE)
            return cells * _LOGIT_STRIDE or min(side, _LOGIT_STRIDE)

        return Size(self._width or fit(frame_size.width), self._height or fit(frame_size.height))


def _checked(size: Any) -> Sides:
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if is_pair and all(side is None or side in INPUT_SIDES for side in size):
        return size[0] and int(size[0]), size[1] and int(size[1])
    raise SettingError(
        f"input size is {size}; valid: width and height of {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
    )
