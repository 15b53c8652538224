"""One camera's topics. A picture that nobody subscribes to is never drawn."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.ros.messages import image_message, message_type
from rt_seg_ros.ros.segmentation.pictures import PICTURES, Drawing, Result, region_pictures
from rt_seg_ros.ros.segmentation.regions import Regions
from rt_seg_ros.ros.session import LATCHED

try:
    with importing_optional():
        from vision_msgs.msg import LabelInfo, VisionClass
except ImportError:
    LabelInfo = None

# A bare depth means reliable and volatile, which reliable and best-effort subscribers both match.
_MASK_DEPTH, _PICTURE_DEPTH = 5, 3
_FRAMES_WAITING = 3  # to be drawn; enough to ride out a slow moment
_PROMPT_PICTURES = 4  # of a frame, on each thread; any more give way to the network
_FOR_PEOPLE = ("overlay", "overlay/compressed", "color")

log = logging.getLogger(__name__)


def _mask_message(result: Result) -> object:
    return image_message(result.mask, result.header)


class _Output:
    def __init__(self, node: Node, topic: str, draw: Drawing, depth: int = _PICTURE_DEPTH) -> None:
        # The executor would go through each publisher's default callback at every frame.
        events = PublisherEventCallbacks(use_default_callbacks=draw is _mask_message)
        self._publisher = node.create_publisher(
            message_type(topic), topic, depth, event_callbacks=events
        )
        self._node, self._draw, self._lock = node, draw, threading.Lock()
        self.is_for_people = topic.endswith(_FOR_PEOPLE)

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


class _ClassTable:
    """As vision_msgs/LabelInfo, which Nav2's semantic layer reads."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._publisher = node, None
        if LabelInfo is None:
            log.info(
                "Not publishing %s: install vision_msgs for it", node.resolve_topic_name(topic)
            )
        else:
            self._publisher = node.create_publisher(LabelInfo, topic, LATCHED)

    def publish(self, classes: Classes) -> None:
        if self._publisher:
            table = [VisionClass(class_id=each.id, class_name=each.name) for each in classes]
            message = LabelInfo(class_map=table)
            message.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(message)

    def close(self) -> None:
        if self._publisher:
            self._node.destroy_publisher(self._publisher)


class _Easel:
    """Draws on a thread of its own. When that falls behind, it skips the oldest frames."""

    def __init__(self, run: Callable[[Callable[[], None]], None]) -> None:
        self._run, self._thread = run, ThreadPoolExecutor(1, "pictures")
        self._waiting: deque[tuple[Result, list[_Output]]] = deque(maxlen=_FRAMES_WAITING)

    def add(self, result: Result, outputs: list[_Output]) -> None:
        if outputs:
            self._waiting.append((result, outputs))
            with suppress(RuntimeError):  # closed meanwhile
                self._thread.submit(self._run, self._draw_oldest)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _draw_oldest(self) -> None:
        if not self._waiting:
            return
        result, outputs = self._waiting.popleft()
        for count, output in enumerate(outputs):
            if count >= _PROMPT_PICTURES:
                result.give_way()
            output.publish(result)


class Outputs:
    """`run` runs work on other threads, and sees to its failure."""

    def __init__(self, node: Node, base: str, run: Callable[[Callable[[], None]], None]) -> None:
        self._node, self._base = node, base
        # So that somebody who watches the overlay never holds up what a planner reads.
        self._easels = {is_for_people: _Easel(run) for is_for_people in (False, True)}
        self._classes: Classes = ()
        self._regions: Regions = {}
        self._label_info = _ClassTable(node, f"{base}/label_info")
        self._mask = _Output(node, f"{base}/mask", _mask_message, _MASK_DEPTH)
        self._pictures = self._open(PICTURES)
        self._per_region: dict[str, _Output] = {}

    @property
    def wants_confidence(self) -> bool:
        return self._pictures["confidence"].is_wanted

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

    def draw_pictures(self, result: Result) -> None:
        """Returns at once."""
        wanted = [x for x in (*self._pictures.values(), *self._per_region.values()) if x.is_wanted]
        for is_for_people, easel in self._easels.items():
            easel.add(result, [each for each in wanted if each.is_for_people == is_for_people])

    def close(self) -> None:
        for easel in self._easels.values():
            easel.close()
        self._label_info.close()
        for output in (self._mask, *self._pictures.values(), *self._per_region.values()):
            output.close()

    def _open(self, drawings: dict[str, Drawing]) -> dict[str, _Output]:
        return {
            topic: _Output(self._node, f"{self._base}/{topic}", draw)
            for topic, draw in drawings.items()
        }
