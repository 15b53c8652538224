"""One camera's newest frame, from a topic that may be raw or compressed."""

import logging
import threading
import time
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rt_seg_ros.ros.environment import LOSS_REMEDY
from rt_seg_ros.ros.segmentation.health import Health
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.ros.subscription import MatchingSubscription

log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    message: Any
    time: float  # monotonic


class Feed:
    """A frame that still waits when the next one comes is dropped."""

    def __init__(self, node: Node, name: str, parameters: CameraParameters) -> None:
        self._node, self._name, self._parameters = node, name, parameters
        self._subscription: MatchingSubscription | None = None
        self._changed = threading.Condition()
        self._newest: Arrival | None = None
        self._closed = False

    @property
    def topic(self) -> str:
        subscription = self._subscription
        return subscription.topic if subscription else self._node.resolve_topic_name(self._name)

    @property
    def is_subscribed(self) -> bool:
        return self._subscription is not None

    def subscribe(self, health: Health) -> None:
        def receive(message: Any) -> None:
            health.count("received", now := time.monotonic())
            with self._changed:
                dropped, self._newest = self._newest, Arrival(message, now)
                self._changed.notify()
            if dropped:
                health.count("dropped", now)

        def count_lost(count: int) -> None:
            health.count("lost", time.monotonic(), count)
            warn(f"Frames on {self.topic} are lost on their way here. {LOSS_REMEDY}")

        warn, reliability = Throttled(log, 30), self._parameters.reliability
        first, *others = _sources(self._node, self._name, self._parameters.image_transport)
        self._subscription = MatchingSubscription(
            self._node, *first, receive, reliability=reliability, on_lost=count_lost, others=others
        )
        log.info("Waiting for frames on %s", self.topic)

    def unsubscribe(self) -> None:
        subscription, self._subscription = self._subscription, None
        if subscription:
            subscription.close()

    def take(self, *, not_before: float) -> Arrival | None:
        """Waits for a frame. None once the feed is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed, max(0, not_before - time.monotonic()))
            self._changed.wait_for(lambda: self._closed or self._newest)
            newest, self._newest = self._newest, None
        return None if self._closed else newest

    def close(self) -> None:
        self.unsubscribe()
        with self._changed:
            self._closed = True
            self._changed.notify()


def _sources(node: Node, name: str, transport: str) -> list[tuple[type, str]]:
    """Best first. A remapping names the base topic, or the compressed one in full."""
    topic = node.resolve_topic_name(name)
    if topic.endswith("/compressed"):
        sources = [(CompressedImage, name), (Image, name)]
    else:
        sources = [(Image, name), (CompressedImage, f"{topic}/compressed"), (CompressedImage, name)]
    allowed = {"raw": (Image,), "compressed": (CompressedImage,), "auto": (Image, CompressedImage)}
    return [source for source in sources if source[0] in allowed[transport]]
