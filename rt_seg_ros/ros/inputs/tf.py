"""Poses from a parameter or from tf."""

import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.geometry.frames import FrameTree
from rt_seg_ros.geometry.transforms import parse_transform

try:
    with importing_optional():
        from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

_STATIC_WAIT = 2.0  # seconds that discovery may take to bring /tf_static


class Tf:
    """/tf can have a thousand messages a second, so it is only read if /tf_static falls short."""

    def __init__(self, node: Node) -> None:
        self._node, self._tree = node, FrameTree()
        self._started, self._reads_moving = time.monotonic(), False
        if TFMessage:
            self._subscribe("/tf_static", DurabilityPolicy.TRANSIENT_LOCAL, static=True)

    def between(self, source: str, target: str, stamp: int) -> Any:
        """Maps points in `source` to `target`. None if the two are not connected."""
        found = self._tree.between(source, target, stamp)
        is_overdue = time.monotonic() > self._started + _STATIC_WAIT
        if found is None and TFMessage and is_overdue and not self._reads_moving:
            self._reads_moving = True
            self._subscribe("/tf", DurabilityPolicy.VOLATILE, static=False)
        return found

    def _subscribe(self, topic: str, durability: DurabilityPolicy, *, static: bool) -> None:
        def receive(message: Any) -> None:
            self._tree.add(message.transforms, static=static)

        qos = QoSProfile(depth=100, durability=durability)
        self._node.create_subscription(TFMessage, topic, receive, qos)


class Pose:
    """The transform in the parameter `name`, or tf's if that is empty."""

    def __init__(self, tf: Tf, name: str, text: str, *, required: bool = True) -> None:
        self._tf, self._name, self._fixed = tf, name, parse_transform(name, text)
        if required and self._fixed is None and not TFMessage:
            raise SettingError(f"reading tf needs tf2_msgs; install it, or set {name}")

    def between(self, source: str, target: str, stamp: int) -> Any:
        if self._fixed is not None:
            return self._fixed
        if not source or not target:
            raise InputError(f"a frame_id is empty; set it in the driver, or set {self._name}")
        found = self._tf.between(source, target, stamp)
        if found is None:
            raise InputError(
                f"tf does not connect {source!r} to {target!r}; "
                f"publish that transform, or set {self._name}"
            )
        return found
