"""The class table as vision_msgs/LabelInfo, which Nav2's semantic layer reads."""

import logging

from rclpy.node import Node

from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.ros.session import LATCHED

try:
    with importing_optional():
        from vision_msgs.msg import LabelInfo, VisionClass
except ImportError:
    LabelInfo = None

log = logging.getLogger(__name__)


class LabelInfoPublisher:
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
