"""The pictures that can be drawn of one frame's answer. What they share is drawn at most once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images import overlays
from rt_seg_ros.images.messages import image_layout
from rt_seg_ros.images.pixels import Pixels
from rt_seg_ros.images.view import Shown
from rt_seg_ros.ros.messages import image_message, jpeg_message, with_data
from rt_seg_ros.ros.segmentation.autoware import run_lengths
from rt_seg_ros.ros.segmentation.regions import Regions

_STRIP_PIXELS = 600_000  # about a millisecond of drawing and encoding


@dataclass
class Result:
    """Where the network saw nothing, the mask is 255 and the confidence 0."""

    header: Header
    frame: Pixels
    shown: Shown
    segmentation: Segmentation | None  # None for a blind frame
    classes: Classes
    give_way: Callable[[], None]  # returns when the network can spare a core

    def __post_init__(self) -> None:
        self.mask = self.shown.whole(self.segmentation.mask if self.segmentation else None)
        # Until Python 3.12, a cached_property would have one lock for all cameras.
        self._rgb: Rgb | None = None
        self._overlay: Rgb | None = None
        self._strips: list[Rgb] = []

    def rgb(self) -> Rgb:
        if self._rgb is None:
            self._rgb = self.frame.rgb()
        return self._rgb

    def overlay_strips(self) -> Iterator[Rgb]:
        """A large picture is drawn in small steps, between which the next frames go first."""
        height, width = self.mask.shape
        step = _STRIP_PIXELS // width // 16 * 16
        for number, top in enumerate(range(0, height, step)):
            if height > step:
                self.give_way()
            if number == len(self._strips):
                rows = slice(top, top + step)
                self._strips += [overlays.overlay(self.rgb()[rows], self.mask[rows], self.classes)]
            yield self._strips[number]

    def overlay(self) -> Rgb:
        if self._overlay is None:
            self._overlay = np.concatenate([*self.overlay_strips()])
        return self._overlay


Drawing = Callable[[Result], Any]  # gives a message, or None


def _autoware_mask(result: Result) -> Image:
    image = Image(header=result.header, **image_layout(result.mask))
    return with_data(image, run_lengths(result.mask, result.classes))


def _confidence(result: Result) -> Image | None:
    seen = result.segmentation
    if seen and seen.confidence is None:  # nobody subscribed when the frame started
        return None
    return image_message(result.shown.whole(seen.confidence if seen else None, 0), result.header)


def _color(result: Result) -> Image:
    return image_message(overlays.colorize(result.mask, result.classes), result.header)


def _region_mask(ids: tuple[int, ...], result: Result) -> Image:
    return image_message(overlays.region_mask(result.mask, ids), result.header)


def _region_overlay(ids: tuple[int, ...], result: Result) -> Image:
    pixels = overlays.region_overlay(result.rgb(), result.overlay(), result.mask, ids)
    return image_message(pixels, result.header)


# By topic below segmentation/, in the order in which they are drawn.
PICTURES: dict[str, Drawing] = {
    "autoware_mask": _autoware_mask,
    "overlay": lambda result: image_message(result.overlay(), result.header),
    "overlay/compressed": lambda result: jpeg_message(result.overlay_strips(), result.header),
    "confidence": _confidence,
    "color": _color,
}


def region_pictures(regions: Regions) -> dict[str, Drawing]:
    return {
        f"{folder}/{kind}": partial(draw, ids)
        for folder, ids in regions.items()
        for kind, draw in (("mask", _region_mask), ("overlay", _region_overlay))
    }
