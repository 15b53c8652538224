"""Footage as a camera."""

import logging
import re
import time

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from tqdm import tqdm

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.messages import frame_message
from rt_seg_ros.ros.session import command_node
from rt_seg_ros.sources.footage import Footage, paced

_DISCOVERY_SECONDS = 2.0
_DELIVERY_SECONDS = 2

log = logging.getLogger(__name__)


def play(footage: Footage, topic: str, rate: float, *, loop: bool) -> None:
    with command_node("rt_seg_play") as node:
        topic = claim_camera_topic(node, topic)
        publisher = node.create_publisher(Image, topic, 5)
        _wait_for_subscribers(node, publisher, topic)
        while True:
            frames = paced(footage, rate / footage.rate)
            for frame in tqdm(frames, total=footage.count, unit="frame", leave=not loop):
                refuse_other_cameras(node, topic, own=1)
                publisher.publish(frame_message(frame._replace(stamp=time.time_ns())))
            if not loop or footage.skipped == footage.count:
                break
            time.sleep(1 / rate)
        publisher.wait_for_all_acked(Duration(seconds=_DELIVERY_SECONDS))


def check_topic(topic: str) -> None:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", topic, re.ASCII) or len(topic) > 200:
        raise SettingError(
            f"{topic!r} is no topic; use letters, digits and _, as in /cam/image_raw"
        )


def claim_camera_topic(node: Node, topic: str) -> str:
    """The topic's full name, once it is clear that no camera publishes there."""
    check_topic(topic)
    topic = node.resolve_topic_name(topic)
    time.sleep(_DISCOVERY_SECONDS)
    refuse_other_cameras(node, topic, own=0)
    return topic


def refuse_other_cameras(node: Node, topic: str, *, own: int) -> None:
    """Recorded frames among a real camera's would show a vehicle a road that is not there."""
    if node.count_publishers(topic) > own or node.count_publishers(f"{topic}/compressed"):
        raise SettingError(
            f"another camera is publishing on {topic}; stop it, or use another topic"
        )


def _wait_for_subscribers(node: Node, publisher: Publisher, topic: str) -> None:
    """Gives those who are already listening time to connect, so they get the first frame."""
    deadline = time.monotonic() + _DISCOVERY_SECONDS
    while time.monotonic() < deadline:
        if 0 < node.count_subscribers(topic) <= publisher.get_subscription_count():
            time.sleep(0.2)  # their side of the match may complete after ours
            return
        time.sleep(0.05)
    if not publisher.get_subscription_count():
        log.warning("Nothing subscribes to %s yet; --loop plays until you stop it", topic)
