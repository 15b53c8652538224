"""The subscription to one camera, whose topic may be raw or compressed."""

import logging
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rt_seg_ros.ros.environment import LOSS_REMEDY
from rt_seg_ros.ros.segmentation.health import Health
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.ros.subscription import MatchingSubscription

log = logging.getLogger(__name__)


def subscribe_to_camera(
    node: Node,
    name: str,
    parameters: CameraParameters,
    health: Health,
    receive: Callable[[Any], None],
) -> MatchingSubscription:
    def count_lost(count: int) -> None:
        health.count("lost", time.monotonic(), count)
        warn(f"Frames on {camera.topic} are lost on their way here. {LOSS_REMEDY}")

    warn = Throttled(log, 30)
    first, *others = _sources(node, name, parameters.image_transport)
    camera = MatchingSubscription(
        node, *first, receive, reliability=parameters.reliability, on_lost=count_lost, others=others
    )
    log.info("Waiting for frames on %s", camera.topic)
    return camera


def _sources(node: Node, name: str, transport: str) -> list[tuple[type, str]]:
    """Best first. A remapping names the base topic, or the compressed one in full."""
    topic = node.resolve_topic_name(name)
    if topic.endswith("/compressed"):
        sources = [(CompressedImage, name), (Image, name)]
    else:
        sources = [(Image, name), (CompressedImage, f"{topic}/compressed"), (CompressedImage, name)]
    allowed = {"raw": (Image,), "compressed": (CompressedImage,), "auto": (Image, CompressedImage)}
    return [source for source in sources if source[0] in allowed[transport]]
