"""`segmentation_node`. It imports late, so that signals and missing libraries are handled."""

import sys
import threading
from contextlib import closing
from typing import NoReturn

from rt_seg_ros.ros.service import run_until_signalled, spin


def main() -> NoReturn:
    run_until_signalled(_serve)


def _serve(stop: threading.Event) -> None:
    from rclpy.executors import MultiThreadedExecutor

    from rt_seg_ros.ros.lifecycle import SegmentationNode
    from rt_seg_ros.ros.session import ros_node

    with ros_node(SegmentationNode, sys.argv) as node, closing(node):
        # A thread per camera, one for the diagnostics, and one for services that load a model.
        executor = MultiThreadedExecutor(len(node.cameras) + 2)
        node.start()
        spin(executor, node, stop, node.raise_if_failed)


if __name__ == "__main__":
    main()
