"""What the network is shown of a camera's frames. The node and the commands share it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.blindness import SAMPLES_CHECKED, blindness
from rt_seg_ros.images.pixels import Pixels, Samples


class Shown(NamedTuple):
    samples: Samples  # cropped, and perhaps shrunk
    blindness: str | None  # why the network must not see them
    height: int  # of the whole frame

    def whole(self, plane: Mask | None, fill: int = UNLABELLED) -> Mask:
        """The network's mask or confidence at the frame's size; `fill` where it saw nothing."""
        if plane is None:
            return np.full((self.height, self.samples.size.width), fill, np.uint8)
        return at_full_height(plane, self.height, fill)


class View(NamedTuple):
    least_size_for: Callable[[Size], Size]  # as `Segmenter.least_size_for`
    crop_bottom: float = 0.0  # the share of the rows to leave out, such as a bonnet's

    def of(self, frame: Pixels) -> Shown:
        kept = frame.top(rows_kept(frame.size.height, self.crop_bottom))
        least = self.least_size_for(kept.size)
        samples = kept.shrunk(least)
        is_tiny = least.width < SAMPLES_CHECKED.width or least.height < SAMPLES_CHECKED.height
        checked = (kept if is_tiny else samples).shrunk(SAMPLES_CHECKED)
        return Shown(samples, blindness(checked.rgb()), frame.size.height)


def rows_kept(height: int, crop_bottom: float) -> int:
    return max(1, round(height * (1 - crop_bottom)))


def cropped(rgb: Rgb, crop_bottom: float) -> Rgb:
    return rgb[: rows_kept(len(rgb), crop_bottom)]


def at_full_height(plane: Mask, height: int, fill: int) -> Mask:
    missing = height - len(plane)
    return np.pad(plane, ((0, missing), (0, 0)), constant_values=fill) if missing else plane
