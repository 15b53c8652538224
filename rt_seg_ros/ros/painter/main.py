"""`lidar_painter`. It imports late, so that signals and missing libraries are handled."""

import os
import sys
import threading
from typing import NoReturn

from rt_seg_ros.ros.lifetime import run_until_signalled, spin


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin; one is faster here
    run_until_signalled(_serve)


def _serve(stop: threading.Event) -> None:
    from rclpy.executors import SingleThreadedExecutor

    from rt_seg_ros.ros.painter.node import PainterNode
    from rt_seg_ros.ros.session import ros_node

    with ros_node(PainterNode, sys.argv) as node:
        node.start()
        spin(SingleThreadedExecutor(), node, stop, lambda: None)
