"""`segmentation_node`. It imports late, so that signals and missing libraries are handled."""

import sys
import threading
from contextlib import closing
from typing import NoReturn

from rt_seg_ros.ros.lifetime import run_until_signalled, spin


def main() -> NoReturn:
    run_until_signalled(_serve)


def _serve(stop: threading.Event) -> None:
    from rt_seg_ros.ros.segmentation.executor import ServicesAsideExecutor
    from rt_seg_ros.ros.segmentation.node import SegmentationNode
    from rt_seg_ros.ros.session import ros_node

    with ros_node(SegmentationNode, sys.argv) as node, closing(node):
        node.start()
        spin(ServicesAsideExecutor(), node, stop, node.raise_if_failed)


if __name__ == "__main__":
    main()
