"""A subscription that fits the camera.

A reliable subscriber gets nothing from a best-effort camera, and a best-effort one loses most
large frames of a reliable camera. So the reliability follows whoever publishes.
"""

import logging
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import CompressedImage, Image

from rt_seg_ros.images.messages import decode_compressed, decode_image
from rt_seg_ros.ros.parameters import Parameters

_CHECK_PERIOD = 0.5  # seconds

log = logging.getLogger(__name__)


class Camera:
    def __init__(self, node: Node, parameters: Parameters, receive: Callable[[Any], None]) -> None:
        self._node, self._receive = node, receive
        # A remapping names the base topic, so it is resolved before the suffix is added.
        self._name, self._type, self.decode = "camera/image_raw", Image, decode_image
        self.topic = node.resolve_topic_name(self._name)
        if parameters.image_transport == "compressed":
            self._name, self._type = f"{self.topic}/compressed", CompressedImage
            self.topic, self.decode = node.resolve_topic_name(self._name), decode_compressed

        self._events = None
        self._reliability = ReliabilityPolicy.RELIABLE
        if parameters.reliability == "auto":
            self._events = SubscriptionEventCallbacks(use_default_callbacks=False)
            steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
            node.create_timer(_CHECK_PERIOD, self._follow_publishers, clock=steady)
        elif parameters.reliability == "best_effort":
            self._reliability = ReliabilityPolicy.BEST_EFFORT
        self._subscription = self._subscribe()

    def _subscribe(self) -> Any:
        qos = QoSProfile(depth=1, reliability=self._reliability)
        return self._node.create_subscription(
            self._type, self._name, self._receive, qos, event_callbacks=self._events
        )

    def _follow_publishers(self) -> None:
        wanted = reliability_for(self._node, self.topic)
        if wanted != self._reliability and self._node.count_publishers(self.topic):
            self._node.destroy_subscription(self._subscription)
            self._reliability = wanted
            self._subscription = self._subscribe()
            log.info("%s is %s; subscribing likewise", self.topic, wanted.name.lower())


def reliability_for(node: Node, topic: str) -> ReliabilityPolicy:
    """The best one that reaches all of the topic's publishers."""
    offered = {each.qos_profile.reliability for each in node.get_publishers_info_by_topic(topic)}
    best_effort = ReliabilityPolicy.BEST_EFFORT
    return best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
