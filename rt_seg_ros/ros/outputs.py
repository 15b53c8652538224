"""The node's image topics. A picture that nobody subscribes to is never drawn."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rt_seg_ros.arrays import Mask, Rgb
from rt_seg_ros.classes import Classes, SegmentClass
from rt_seg_ros.images import overlays
from rt_seg_ros.ros.messages import image_message

# A bare depth means reliable and volatile, which reliable and best-effort subscribers both match.
_MASK_DEPTH, _PICTURE_DEPTH = 5, 2


@dataclass
class Result:
    header: Header
    rgb: Rgb
    mask: Mask
    classes: Classes

    @cached_property
    def color(self) -> Rgb:
        return overlays.colorize(self.mask, self.classes)

    @cached_property
    def overlay(self) -> Rgb:
        return overlays.blend(self.rgb, self.color)

    def class_overlay(self, of: SegmentClass) -> Rgb:
        return overlays.class_overlay(self.rgb, self.overlay, self.mask, of)

    def class_mask(self, of: SegmentClass) -> Mask:
        return overlays.class_mask(self.mask, of)


class Outputs:
    def __init__(self, node: Node, classes: Classes) -> None:
        drawings: dict[str, Callable[[Result], Rgb]] = {
            "color": lambda result: result.color,
            "overlay": lambda result: result.overlay,
        }
        for name, each in topic_names(classes).items():
            drawings[f"classes/{name}/overlay"] = partial(Result.class_overlay, of=each)
            drawings[f"classes/{name}/mask"] = partial(Result.class_mask, of=each)
        self._mask = node.create_publisher(Image, "segmentation/mask", _MASK_DEPTH)
        self._pictures = [
            (node.create_publisher(Image, f"segmentation/{topic}", _PICTURE_DEPTH), draw)
            for topic, draw in drawings.items()
        ]

    def publish_mask(self, result: Result) -> None:
        _publish(self._mask, lambda result: result.mask, result)

    def publish_pictures(self, result: Result) -> None:
        for publisher, draw in self._pictures:
            _publish(publisher, draw, result)


def _publish(publisher: Publisher, draw: Callable[[Result], Rgb], result: Result) -> None:
    if publisher.get_subscription_count():
        publisher.publish(image_message(draw(result), result.header))


def topic_names(classes: Classes) -> dict[str, SegmentClass]:
    """Each class's name as one valid, unique part of a topic."""
    names: dict[str, SegmentClass] = {}
    for each in classes:
        name = "_".join(re.findall("[A-Za-z0-9]+", each.name))[:64]
        if not name[:1].isalpha():
            name = f"class_{name or each.id}"
        while name in names:
            name += f"_{each.id}"
        names[name] = each
    return names
