"""A subscription that fits its publisher.

A reliable subscriber gets nothing from a best-effort sensor, and a best-effort one loses most
large messages of a reliable sensor. So the reliability follows whoever publishes.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from rt_seg_ros.ros.session import steady_timer

_CHECK_PERIOD = 1.0  # seconds
_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # Humble does not

log = logging.getLogger(__name__)


class MatchingSubscription:
    """`receive` runs in a callback group of its own, so a slow service does not hold it up."""

    def __init__(
        self,
        node: Node,
        kind: type,
        name: str,
        receive: Callable[[Any], None],
        *,
        depth: int = 1,
        reliability: str = "auto",
        on_lost: Callable[[int], None] = lambda count: None,
    ) -> None:
        self.topic = node.resolve_topic_name(name)
        self._node, self._lock = node, threading.Lock()
        group, follows = MutuallyExclusiveCallbackGroup(), reliability == "auto"

        def subscribe(policy: ReliabilityPolicy) -> Any:
            losses = _LossCounter(on_lost, lambda: node.count_publishers(self.topic) == 1)
            events = SubscriptionEventCallbacks(
                message_lost=losses.reported, use_default_callbacks=not follows
            )

            def receive_numbered(message: Any, info: Any) -> None:
                losses.numbered(info.get("publication_sequence_number"))
                receive(message)

            callback = receive_numbered if _HAS_MESSAGE_INFO else receive
            qos = QoSProfile(depth=depth, reliability=policy)
            return node.create_subscription(
                kind, name, callback, qos, callback_group=group, event_callbacks=events
            )

        self._subscribe = subscribe
        policy = (
            reliability_for(node, self.topic) if follows else ReliabilityPolicy[reliability.upper()]
        )
        self._subscription = subscribe(policy)
        self._timer = steady_timer(node, _CHECK_PERIOD, self._follow, group) if follows else None

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._node.destroy_timer(self._timer)
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _follow(self) -> None:
        wanted = reliability_for(self._node, self.topic)
        with self._lock:
            current = self._subscription.qos_profile.reliability if self._subscription else wanted
            if wanted != current and self._node.count_publishers(self.topic):
                self._node.destroy_subscription(self._subscription)
                self._subscription = self._subscribe(wanted)
                log.info("%s is %s; subscribing likewise", self.topic, wanted.name.lower())


class _LossCounter:
    """Gaps in the publisher's numbering show every loss, but not every middleware numbers.

    DDS's own reports leave out what a newer message pushed from a queue. The larger total counts.
    """

    def __init__(
        self, on_lost: Callable[[int], None], has_one_publisher: Callable[[], bool]
    ) -> None:
        self._on_lost, self._has_one_publisher = on_lost, has_one_publisher
        self._last_number: int | None = None
        self._in_gaps = self._counted = 0

    def reported(self, event: Any) -> None:
        self._count_up_to(event.total_count)

    def numbered(self, number: int | None) -> None:
        gap = number - self._last_number - 1 if number and self._last_number else 0
        self._last_number = number
        if gap > 0 and self._has_one_publisher():
            self._in_gaps += gap
            self._count_up_to(self._in_gaps)

    def _count_up_to(self, total: int) -> None:
        if total > self._counted:
            self._on_lost(total - self._counted)
            self._counted = total


def reliability_for(node: Node, topic: str) -> ReliabilityPolicy:
    """The best one that reaches all of the topic's publishers."""
    offered = {each.qos_profile.reliability for each in node.get_publishers_info_by_topic(topic)}
    best_effort = ReliabilityPolicy.BEST_EFFORT
    return best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
