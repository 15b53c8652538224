"""One camera's image topics. A picture that nobody subscribes to is never drawn."""

import threading
from collections.abc import Callable

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.ros.messages import message_type
from rt_seg_ros.ros.segmentation.label_info import LabelInfoPublisher
from rt_seg_ros.ros.segmentation.regions import Regions
from rt_seg_ros.ros.segmentation.result import (
    PICTURES,
    Drawing,
    Result,
    mask_message,
    region_pictures,
)

# A bare depth means reliable and volatile, which reliable and best-effort subscribers both match.
_MASK_DEPTH, _PICTURE_DEPTH = 5, 3
_PROMPT_PICTURES = 4  # of a frame; any more give way to the network


class _Output:
    def __init__(self, node: Node, topic: str, draw: Drawing, depth: int = _PICTURE_DEPTH) -> None:
        # The executor would go through each publisher's default callback at every frame.
        events = PublisherEventCallbacks(use_default_callbacks=draw is mask_message)
        self._publisher = node.create_publisher(
            message_type(topic), topic, depth, event_callbacks=events
        )
        self._node, self._draw, self._lock = node, draw, threading.Lock()

    @property
    def is_wanted(self) -> bool:
        with self._lock:
            return bool(self._publisher and self._publisher.get_subscription_count())

    def publish(self, result: Result) -> None:
        if self.is_wanted and (message := self._draw(result)) is not None:
            with self._lock:
                if self._publisher:
                    self._publisher.publish(message)

    def close(self) -> None:
        with self._lock:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None


class Outputs:
    def __init__(self, node: Node, base: str) -> None:
        self._node, self._base = node, base
        self._classes: Classes = ()
        self._regions: Regions = {}
        self._label_info = LabelInfoPublisher(node, f"{base}/label_info")
        self._mask = _Output(node, f"{base}/mask", mask_message, _MASK_DEPTH)
        self._pictures = self._open(PICTURES)
        self._per_region: dict[str, _Output] = {}

    @property
    def wants_confidence(self) -> bool:
        return self._pictures["confidence"].is_wanted

    def wanted_pictures(self) -> list[_Output]:
        pictures = [*self._pictures.values(), *self._per_region.values()]
        return [each for each in pictures if each.is_wanted]

    def announce(self, classes: Classes, regions: Regions) -> None:
        """Offer these topics in place of the earlier ones. Those that stay are not touched."""
        same = {folder for folder, ids in regions.items() if self._regions.get(folder) == ids}
        kept = {}
        for topic, output in self._per_region.items():
            if topic.rpartition("/")[0] in same:
                kept[topic] = output
            else:
                output.close()
        new = region_pictures({each: ids for each, ids in regions.items() if each not in same})
        self._per_region, self._regions = kept | self._open(new), regions
        if classes != self._classes:
            self._classes = classes
            self._label_info.publish(classes)

    def publish_mask(self, result: Result) -> None:
        self._mask.publish(result)

    def publish_pictures(
        self, result: Result, pictures: list[_Output], give_way: Callable[[], None]
    ) -> None:
        for count, output in enumerate(pictures):
            if count >= _PROMPT_PICTURES:
                give_way()
            output.publish(result)

    def close(self) -> None:
        self._label_info.close()
        for output in (self._mask, *self._pictures.values(), *self._per_region.values()):
            output.close()

    def _open(self, drawings: dict[str, Drawing]) -> dict[str, _Output]:
        return {
            topic: _Output(self._node, f"{self._base}/{topic}", draw)
            for topic, draw in drawings.items()
        }
