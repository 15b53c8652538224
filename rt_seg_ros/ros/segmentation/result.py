"""One frame's answer, and the messages that can be made of it. Each is drawn at most once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED, Classes
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images import overlays
from rt_seg_ros.images.cropping import at_full_height
from rt_seg_ros.images.messages import Unpacked, image_layout
from rt_seg_ros.ros.messages import image_message, jpeg_message, with_data
from rt_seg_ros.ros.segmentation.autoware import run_lengths
from rt_seg_ros.ros.segmentation.regions import Regions


@dataclass
class Result:
    """Where the frame's bottom was cropped, the mask is 255 and the confidence 0."""

    header: Header
    frame: Unpacked
    segmentation: Segmentation
    classes: Classes

    @cached_property
    def mask(self) -> Mask:
        return at_full_height(self.segmentation.mask, self.frame.size.height, UNLABELLED)

    @cached_property
    def rgb(self) -> Rgb:
        return self.frame.rgb()

    @cached_property
    def color(self) -> Rgb:
        return overlays.colorize(self.mask, self.classes)

    @cached_property
    def overlay(self) -> Rgb:
        return overlays.blend(self.rgb, self.color)


Drawing = Callable[[Result], Any]  # gives a message, or None


def mask_message(result: Result) -> Image:
    return image_message(result.mask, result.header)


def _autoware_mask(result: Result) -> Image:
    image = Image(header=result.header, **image_layout(result.mask))
    return with_data(image, run_lengths(result.mask, result.classes))


def _confidence(result: Result) -> Image | None:
    if (confidence := result.segmentation.confidence) is None:
        return None
    return image_message(at_full_height(confidence, len(result.mask), 0), result.header)


def _region_mask(ids: tuple[int, ...], result: Result) -> Image:
    return image_message(overlays.region_mask(result.mask, ids), result.header)


def _region_overlay(ids: tuple[int, ...], result: Result) -> Image:
    pixels = overlays.region_overlay(result.rgb, result.overlay, result.mask, ids)
    return image_message(pixels, result.header)


# By topic below segmentation/, in the order in which they are drawn.
PICTURES: dict[str, Drawing] = {
    "autoware_mask": _autoware_mask,
    "overlay": lambda result: image_message(result.overlay, result.header),
    "overlay/compressed": lambda result: jpeg_message(result.overlay, result.header),
    "confidence": _confidence,
    "color": lambda result: image_message(result.color, result.header),
}


def region_pictures(regions: Regions) -> dict[str, Drawing]:
    return {
        f"{folder}/{kind}": partial(draw, ids)
        for folder, ids in regions.items()
        for kind, draw in (("mask", _region_mask), ("overlay", _region_overlay))
    }
