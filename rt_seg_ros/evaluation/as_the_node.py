"""The masks that the node would publish for recorded frames."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images.blindness import blindness
from rt_seg_ros.images.cropping import at_full_height, cropped
from rt_seg_ros.sources.footage import Frame

Stream = Callable[[Iterable[Rgb]], Iterator[Segmentation]]  # such as `Segmenter.stream`


class Masked(NamedTuple):
    frame: Frame
    mask: Mask  # of the whole frame
    blindness: str | None = None  # why all of it is 255


def masks_as_the_node(
    stream: Stream, frames: Iterable[Frame], crop_bottom: float = 0.0
) -> Iterator[Masked]:
    in_flight: deque[Frame] = deque()  # itertools.tee would hold on to dozens of frames

    def shown(run: Iterable[Frame]) -> Iterator[Rgb]:
        for frame in run:
            in_flight.append(frame)
            yield cropped(frame.rgb, crop_bottom)

    for cause, run in groupby(frames, lambda frame: blindness(cropped(frame.rgb, crop_bottom))):
        if cause:
            for frame in run:
                yield Masked(frame, np.full(frame.rgb.shape[:2], UNLABELLED, np.uint8), cause)
        else:
            for result in stream(shown(run)):
                frame = in_flight.popleft()
                yield Masked(frame, at_full_height(result.mask, len(frame.rgb), UNLABELLED))
