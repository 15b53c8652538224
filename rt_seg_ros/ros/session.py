"""Starting and ending ROS in a process."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rt_seg_ros.errors import SettingError
from rt_seg_ros.ros.environment import allow_large_images


@contextmanager
def ros_node(name: str, arguments: list[str] | None = None) -> Iterator[Node]:
    """SIGINT and SIGTERM raise KeyboardInterrupt, so threads can end while ROS is still up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    allow_large_images(os.environ)
    try:
        rclpy.init(args=arguments or [], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SettingError(f"ROS cannot start: {' '.join(str(error).split())}") from error
    node = Node(name)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


def log_through(node: Node) -> None:
    """Send the package's log lines to the console and /rosout in ROS's way."""
    package = logging.getLogger("rt_seg_ros")
    package.addHandler(_RosLogHandler(node))
    package.propagate = False


class _RosLogHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to the line that logs it.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
