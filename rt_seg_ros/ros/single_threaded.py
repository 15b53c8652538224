"""The life of a node whose callbacks are all short."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from rt_seg_ros.ros.lifetime import run_until_signalled, spin


def run_single_threaded(import_node: Callable[[], Any]) -> NoReturn:
    """The node's class is imported late, so that signals and missing libraries are handled."""

    def serve(stop: threading.Event) -> None:
        import cv2
        from rclpy.executors import SingleThreadedExecutor

        from rt_seg_ros.ros.session import ros_node

        cv2.setNumThreads(1)  # the other cores are the network's
        with ros_node(import_node(), sys.argv) as node:
            node.start()
            spin(SingleThreadedExecutor(), node, stop, lambda: None)

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin; one is faster here
    run_until_signalled(serve)
