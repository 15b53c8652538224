"""A subscription that fits its publisher.

A reliable subscriber gets nothing from a best-effort sensor, and a best-effort one loses most
large messages of a reliable sensor. So the reliability follows whoever publishes.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from rt_seg_ros.ros.session import steady_timer

_CHECK_PERIOD = 1.0  # seconds
_LATCHED = DurabilityPolicy.TRANSIENT_LOCAL
_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # Humble does not

log = logging.getLogger(__name__)


class _Source(NamedTuple):
    kind: type
    name: str
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class MatchingSubscription:
    """`receive` runs in a callback group of its own, so a slow service does not hold it up.

    `others` are the types and topics to try, in order, while nothing publishes `kind` on `name`.
    With `may_be_latched`, it also gets what a latching publisher sent before it came.
    """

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
        others: Sequence[tuple[type, str]] = (),
        may_be_latched: bool = False,
    ) -> None:
        self._node, self._receive, self._on_lost, self._depth = node, receive, on_lost, depth
        self._choices, self._may_be_latched = [(kind, name), *others], may_be_latched
        self._fixed = None if reliability == "auto" else ReliabilityPolicy[reliability.upper()]
        self._lock, self._group = threading.Lock(), MutuallyExclusiveCallbackGroup()
        self._subscription: Any = None
        unheard = _Source(kind, name, self._policy_for([]))
        self._subscribe(self._published() or unheard)
        self._timer = steady_timer(node, _CHECK_PERIOD, self._follow, self._group)

    def close(self) -> None:
        with self._lock:
            self._node.destroy_timer(self._timer)
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, source: _Source) -> None:
        node, self._source = self._node, source
        self.topic: str = node.resolve_topic_name(source.name)
        losses = _LossCounter(self._on_lost, lambda: node.count_publishers(self.topic) == 1)
        events = SubscriptionEventCallbacks(
            message_lost=losses.reported, use_default_callbacks=self._fixed is not None
        )

        def receive_numbered(message: Any, info: Any) -> None:
            losses.numbered(info.get("publication_sequence_number"))
            self._receive(message)

        self._subscription = node.create_subscription(
            source.kind,
            source.name,
            receive_numbered if _HAS_MESSAGE_INFO else self._receive,
            QoSProfile(
                depth=self._depth, reliability=source.reliability, durability=source.durability
            ),
            callback_group=self._group,
            event_callbacks=events,
        )

    def _published(self) -> _Source | None:
        for kind, name in self._choices:
            found = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(name))
            publishers = [each for each in found if each.topic_type.endswith(f"/{kind.__name__}")]
            if publishers:
                is_latched = self._may_be_latched and all(
                    each.qos_profile.durability == _LATCHED for each in publishers
                )
                durability = _LATCHED if is_latched else DurabilityPolicy.VOLATILE
                return _Source(kind, name, self._policy_for(publishers), durability)
        return None

    def _policy_for(self, publishers: Sequence[Any]) -> ReliabilityPolicy:
        return _best_for(publishers) if self._fixed is None else self._fixed

    def _follow(self) -> None:
        source = self._published()
        with self._lock:
            if self._subscription and source and source != self._source:
                self._node.destroy_subscription(self._subscription)
                self._subscribe(source)
                kind, policy = source.kind.__name__, source.reliability.name.lower()
                log.info("Subscribing to %s as it is published: %s, %s", self.topic, kind, policy)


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
    return _best_for(node.get_publishers_info_by_topic(topic))


def _best_for(publishers: Sequence[Any]) -> ReliabilityPolicy:
    """The best one that reaches them all."""
    offered = {each.qos_profile.reliability for each in publishers}
    best_effort = ReliabilityPolicy.BEST_EFFORT
    return best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
