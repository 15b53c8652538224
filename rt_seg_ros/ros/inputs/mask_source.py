"""What the publisher of a mask says about it: its classes, and its doubts."""

import logging
import time
from contextlib import suppress
from math import inf
from os.path import commonpath
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node, NodeNameNonExistentError

from rt_seg_ros.core.classes import USUAL_NAMES
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.ros.mask_status import SUFFIX, MaskStatus
from rt_seg_ros.ros.session import steady_timer
from rt_seg_ros.ros.subscription import MatchingSubscription

try:
    with importing_optional():
        from vision_msgs.msg import LabelInfo
except ImportError:
    LabelInfo = None

_CHECK_PERIOD = 0.5  # seconds, like the next three
_DISCOVERY = 0.5  # from a publisher's first topic to its last
_NAMING = 3.0  # until discovery names a publisher's node, if it has one
_CHANGEOVER = 0.2  # in which masks of the earlier classes may still come
_LABEL_INFO = "vision_msgs/msg/LabelInfo"

log = logging.getLogger(__name__)


class MaskSource:
    """Our own node has a status below its mask. Another's table is its LabelInfo, if it has one."""

    def __init__(self, node: Node, mask_topic: str) -> None:
        self._node, self._mask_topic = node, mask_topic
        self._publishers: set[bytes] = set()
        self._offer: str | None = None  # the topic that has the table
        self._subscription: MatchingSubscription | None = None
        self._names: dict[int, str] | None = None
        self._found_at = self._changed_at = -inf
        self._is_known_at = inf  # when all of the publisher's topics have been discovered
        self.doubts: dict[str, str] = {}
        steady_timer(node, _CHECK_PERIOD, self._follow)

    def names(self) -> dict[int, str]:
        """By class id, for a mask that has just come."""
        self._follow(if_replaced=self._names is not None)
        if not self._offer and self._names is None and time.monotonic() > self._is_known_at:
            self._names = USUAL_NAMES
            log.info(
                "The publisher of %s offers no class table, so its ids are taken as Cityscapes'",
                self._mask_topic,
            )
        if self._names is not None and time.monotonic() > self._changed_at + _CHANGEOVER:
            return self._names
        if self._offer and not self._subscription:
            raise InputError(f"reading the classes on {self._offer} needs vision_msgs; install it")
        awaited = (
            f"on {self._offer}" if self._offer else f"from the publisher of {self._mask_topic}"
        )
        raise InputError(f"the class table has not come yet {awaited}")

    def _follow(self, *, if_replaced: bool = False) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._mask_topic)
        ids = {bytes(each.endpoint_gid) for each in publishers}
        is_replaced = bool(ids - self._publishers)  # such as by a restart with other weights
        if not ids or (if_replaced and not is_replaced):
            return
        self._publishers = ids
        if is_replaced:
            self._found_at = time.monotonic()
        offer, is_named = self._offer_of(publishers)
        if is_replaced or offer != self._offer:
            self._read(offer)
        self._is_known_at = self._found_at + (_DISCOVERY if is_named else _NAMING)

    def _offer_of(self, publishers: list[Any]) -> tuple[str | None, bool]:
        """The table's topic, and whether the publishers' nodes are known."""
        if self._node.count_publishers(self._mask_topic + SUFFIX):
            return self._mask_topic + SUFFIX, True
        tables, is_named = [], False
        for each in publishers:
            with suppress(NodeNameNonExistentError, RuntimeError):
                topics = self._node.get_publisher_names_and_types_by_node(
                    each.node_name, each.node_namespace
                )
                tables += [name for name, types in topics if _LABEL_INFO in types]
                is_named = True
        beside = f"{self._mask_topic.rpartition('/')[0]}/label_info"
        if not tables and self._node.count_publishers(beside):
            return beside, is_named
        shared = {name: len(commonpath([name, beside])) for name in sorted(tables)}
        return max(shared, key=shared.__getitem__, default=None), is_named

    def _read(self, offer: str | None) -> None:
        if self._subscription:
            self._subscription.close()
        self._offer, self._subscription, self._names, self.doubts = offer, None, None, {}
        kind = DiagnosticStatus if offer == self._mask_topic + SUFFIX else LabelInfo
        if offer and kind:
            self._subscription = MatchingSubscription(
                self._node, kind, offer, self._receive, may_be_latched=True
            )

    def _receive(self, message: Any) -> None:
        if isinstance(message, DiagnosticStatus):
            names, self.doubts = MaskStatus.of(message)
        else:
            names = {each.class_id: each.class_name for each in message.class_map}
        names = {number: name for number, name in names.items() if number < 256}
        if self._names not in (None, names):
            self._changed_at = time.monotonic()
        self._names = names
