"""The masks that the node would publish for recorded frames."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.images.view import View
from rt_seg_ros.segmenter import in_order
from rt_seg_ros.sources.footage import Frame


class Masked(NamedTuple):
    frame: Frame
    mask: Mask  # of the whole frame
    blindness: str | None = None  # why all of it is 255


def masks_as_the_node(
    segment: Callable[[Samples], Segmentation],
    view: View,
    frames: Iterable[Frame],
    at_once: int = 1,
) -> Generator[Masked, None, None]:
    """`segment` is a `Segmenter`, or stands in for one."""

    def masked(frame: Frame) -> Masked:
        shown = view.of(frame.pixels or Samples.of(frame.rgb))
        mask = None if shown.blindness else segment(shown.samples).mask
        return Masked(frame, shown.whole(mask), shown.blindness)

    if at_once == 1:
        yield from map(masked, frames)
        return
    with ThreadPoolExecutor(at_once, "masks") as threads:
        yield from in_order((threads.submit(masked, each) for each in frames), at_once)
