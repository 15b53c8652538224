"""From frames to masks. The node, the commands and the benchmark all go through this class."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from numbers import Integral
from pathlib import Path

from rt_seg_ros.arrays import Rgb, Size
from rt_seg_ros.engines.base import Lane, Segmentation
from rt_seg_ros.engines.selection import start_engine
from rt_seg_ros.errors import SettingError
from rt_seg_ros.limits import INPUT_SIDES
from rt_seg_ros.weights.loading import choose_weights

_LOGIT_STRIDE = 8

log = logging.getLogger(__name__)


class Segmenter:
    """A network on the fastest engine that passes its self-check. Safe to share between threads.

    `weights` is a path, or unset for the bundled file. `model` defaults to what that file holds.
    `input_size` is the (width, height) fed to the network; see `input_size_for` for its default.
    """

    def __init__(
        self,
        model: str | None = None,
        weights: str | Path | None = None,
        input_size: tuple[int, int] | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._input_size = None if input_size is None else _checked_size(input_size)
        loaded = choose_weights(model, weights)
        self.card = loaded.card
        self.classes = loaded.card.classes
        self.engine = start_engine(loaded, device, precision, self.input_size_for)
        self._lane = self.open_lane()
        log.info("Running %s with %s", self.card.model, self.engine)

    def __call__(self, rgb: Rgb) -> Segmentation:
        """Segment one HxWx3 uint8 frame of any size."""
        return self._lane.submit(rgb).result()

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
        if self._input_size:
            return self._input_size
        scale = math.sqrt(math.prod(self.card.scored_size) / math.prod(frame_size))

        def fit(side: int) -> int:
            cells = min(round(side * scale / _LOGIT_STRIDE), side // _LOGIT_STRIDE)
            return cells * _LOGIT_STRIDE or side

        return Size(fit(frame_size.width), fit(frame_size.height))


def _checked_size(size: object) -> Size:
    match size:
        case (Integral() as width, Integral() as height):
            if int(width) in INPUT_SIDES and int(height) in INPUT_SIDES:
                return Size(int(width), int(height))
    raise SettingError(
        f"input size is {size}; valid: width and height of {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}"
    )
