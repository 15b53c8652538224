"""The masks that the node would publish for recorded frames."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.images.view import View
from rt_seg_ros.sources.footage import Frame


class Masked(NamedTuple):
    frame: Frame
    mask: Mask  # of the whole frame
    blindness: str | None = None  # why all of it is 255


def masks_as_the_node(
    segment: Callable[[Samples], Segmentation], view: View, frames: Iterable[Frame]
) -> Iterator[Masked]:
    """`segment` is a `Segmenter`, or stands in for one."""
    for frame in frames:
        shown = view.of(frame.pixels or Samples.of(frame.rgb))
        mask = None if shown.blindness else segment(shown.samples).mask
        yield Masked(frame, shown.whole(mask), shown.blindness)
