"""The benchmark's other two processes: a plain node to compare with, and a hungry subscriber."""

import json
import sys
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from rt_seg_ros.benchmark.contenders import Baseline, PlainPyTorch
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.ros.lifetime import spin, stop_on_signals
from rt_seg_ros.ros.messages import image_message
from rt_seg_ros.ros.tools.pretend import ignore_messages


def plain(node: Node, stated: dict[str, Any]) -> None:
    """As a tutorial has it: default middleware settings, and inference in the callback."""
    stated["input_size"] = Size(*stated["input_size"])
    network = PlainPyTorch(Baseline(**stated))
    publisher = node.create_publisher(Image, "segmentation/mask", 10)

    def answer(frame: Image) -> None:
        rgb = np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3)
        publisher.publish(image_message(network.segment(rgb)[0], frame.header))

    node.create_subscription(Image, "camera/image_raw", answer, 10)


def subscriber(node: Node, topics: list[str]) -> None:
    for topic in topics:
        ignore_messages(node, topic)


def main() -> None:
    role, stated = sys.argv[1:3]
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    stop = stop_on_signals()
    node = Node(role)
    set_up: Any = {"plain": plain, "subscriber": subscriber}[role]
    set_up(node, json.loads(stated))
    spin(SingleThreadedExecutor(), node, stop, lambda: None)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
