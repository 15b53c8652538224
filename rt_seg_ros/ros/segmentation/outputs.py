"""The node's image topics. A picture that nobody subscribes to is never drawn."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED, Classes, SegmentClass
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.images import overlays
from rt_seg_ros.ros.messages import image_message, jpeg_message
from rt_seg_ros.ros.segmentation.label_info import LabelInfoPublisher

# A bare depth means reliable and volatile, which reliable and best-effort subscribers both match.
_MASK_DEPTH, _PICTURE_DEPTH = 5, 2
_PICTURES = ("overlay", "overlay/compressed", "color", "confidence")

Drawing = Callable[["Result"], Rgb | None]


@dataclass
class Result:
    """Where the frame's bottom was cropped, the mask is 255 and the confidence 0."""

    header: Header
    rgb: Rgb
    segmentation: Segmentation
    classes: Classes

    @cached_property
    def mask(self) -> Mask:
        return self._at_full_height(self.segmentation.mask, UNLABELLED)

    @property
    def confidence(self) -> Mask | None:
        confidence = self.segmentation.confidence
        return None if confidence is None else self._at_full_height(confidence, 0)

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

    def _at_full_height(self, plane: Mask, fill: int) -> Mask:
        missing = len(self.rgb) - len(plane)
        return np.pad(plane, ((0, missing), (0, 0)), constant_values=fill) if missing else plane


class _Output:
    def __init__(self, node: Node, topic: str, draw: Drawing, depth: int = _PICTURE_DEPTH) -> None:
        compressed = topic.endswith("/compressed")
        self.publisher = node.create_publisher(
            CompressedImage if compressed else Image, topic, depth
        )
        self._draw, self._pack = draw, jpeg_message if compressed else image_message

    @property
    def is_wanted(self) -> bool:
        return self.publisher.get_subscription_count() > 0

    def publish(self, result: Result) -> None:
        if self.is_wanted and (pixels := self._draw(result)) is not None:
            self.publisher.publish(self._pack(pixels, result.header))


class Outputs:
    def __init__(self, node: Node, prefix: str, classes: Classes) -> None:
        self._node, self._base = node, f"{prefix}segmentation"
        self.classes: Classes = ()
        self._label_info = LabelInfoPublisher(node, f"{self._base}/label_info")
        self._mask = _Output(node, f"{self._base}/mask", attrgetter("mask"), _MASK_DEPTH)
        self._pictures = {
            topic: _Output(node, f"{self._base}/{topic}", attrgetter(topic.split("/")[0]))
            for topic in _PICTURES
        }
        self._per_class: list[_Output] = []
        self._per_class_lock = threading.Lock()
        self.announce(classes)

    @property
    def wants_confidence(self) -> bool:
        return self._pictures["confidence"].is_wanted

    def announce(self, classes: Classes) -> None:
        """Offer these classes' topics, in place of the earlier ones."""
        if classes == self.classes:
            return
        with self._per_class_lock:
            self.classes = classes
            self._destroy(self._per_class)
            self._per_class = [
                _Output(self._node, f"{self._base}/classes/{name}/{kind}", partial(draw, of=each))
                for name, each in topic_names(classes).items()
                for kind, draw in (("overlay", Result.class_overlay), ("mask", Result.class_mask))
            ]
        self._label_info.publish(classes)

    def publish_mask(self, result: Result) -> None:
        self._mask.publish(result)

    def publish_pictures(self, result: Result, before_each: Callable[[], None]) -> None:
        for output in self._pictures.values():
            if output.is_wanted:
                before_each()
                output.publish(result)
        with self._per_class_lock:
            wanted = [output for output in self._per_class if output.is_wanted]
        for output in wanted:
            before_each()
            with self._per_class_lock:  # the model may have changed meanwhile
                if result.classes == self.classes and output in self._per_class:
                    output.publish(result)

    def close(self) -> None:
        self._label_info.close()
        self._destroy([self._mask, *self._pictures.values(), *self._per_class])

    def _destroy(self, outputs: list[_Output]) -> None:
        for output in outputs:
            self._node.destroy_publisher(output.publisher)


def picture_topics(classes: Classes) -> list[str]:
    """Every image topic but the mask, below `segmentation/`."""
    kinds = ("overlay", "mask")
    return [
        *_PICTURES,
        *(f"classes/{name}/{kind}" for name in topic_names(classes) for kind in kinds),
    ]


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
