"""Footage as a camera."""

import logging
import re
import time

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tqdm import tqdm

from rt_seg_ros.errors import SettingError
from rt_seg_ros.ros.messages import image_message
from rt_seg_ros.ros.session import ros_node
from rt_seg_ros.sources.footage import Footage

_DISCOVERY_SECONDS = 2.0
_DELIVERY_SECONDS = 2

log = logging.getLogger(__name__)


def play(footage: Footage, topic: str, rate: float, *, loop: bool) -> None:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII):
        raise SettingError(
            f"--topic is {topic!r}; use letters, digits and _, as in /camera/image_raw"
        )
    with ros_node("rt_seg_play") as node:
        topic = node.resolve_topic_name(topic)
        time.sleep(_DISCOVERY_SECONDS)
        _refuse_other_cameras(node, topic, own=0)
        publisher = node.create_publisher(Image, topic, 5)
        _wait_for_subscriber(node, publisher, topic)
        due = time.monotonic()
        while True:
            for frame in tqdm(footage, total=footage.count, unit="frame", leave=not loop):
                time.sleep(max(0, due - time.monotonic()))
                due = max(due + 1 / rate, time.monotonic())  # no burst after a stall
                _refuse_other_cameras(node, topic, own=1)
                publisher.publish(image_message(frame.rgb, camera_header(node)))
            if not loop:
                break
            footage.check_all_was_read()
        publisher.wait_for_all_acked(Duration(seconds=_DELIVERY_SECONDS))


def camera_header(node: Node) -> Header:
    return Header(stamp=node.get_clock().now().to_msg(), frame_id="camera")


def _refuse_other_cameras(node: Node, topic: str, *, own: int) -> None:
    """Recorded frames among a real camera's would feed a vehicle a road that is not there."""
    if node.count_publishers(topic) > own or node.count_publishers(f"{topic}/compressed"):
        raise SettingError(
            f"another camera is publishing on {topic}; stop it, or choose another --topic"
        )


def _wait_for_subscriber(node: Node, publisher: Publisher, topic: str) -> None:
    """Gives those who are already listening time to connect, so they get the first frame."""
    deadline = time.monotonic() + _DISCOVERY_SECONDS
    while time.monotonic() < deadline:
        if 0 < node.count_subscribers(topic) <= publisher.get_subscription_count():
            time.sleep(0.2)  # their side of the match may complete after ours
            return
        time.sleep(0.05)
    if not publisher.get_subscription_count():
        log.warning(
            "Nothing subscribes to %s yet; --loop keeps playing until something does", topic
        )
