"""ROS in a process: its start and end, timers and the log."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from rt_seg_ros.core.errors import SettingError, one_line
from rt_seg_ros.ros.environment import allow_large_images

AnyNode = TypeVar("AnyNode", bound=Node)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def ros_node(make: Callable[[], AnyNode], arguments: list[str] | None = None) -> Iterator[AnyNode]:
    """Signals are left to the caller, so that threads can end while ROS is still up.

    `make` must not raise: a node that is never destroyed leaves its segment in /dev/shm.
    """
    allow_large_images(os.environ)
    try:
        rclpy.init(args=arguments or [], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise SettingError(f"ROS cannot start: {one_line(error)}") from error
    try:
        node = make()
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        rclpy.shutdown()


def command_node(name: str) -> AbstractContextManager[Node]:
    return ros_node(lambda: Node(name))


def steady_timer(node: Node, period: float, callback: Callable[[], None], group: Any = None) -> Any:
    """Simulated time may stand still or jump back; this timer does not."""
    return node.create_timer(period, callback, group, Clock(clock_type=ClockType.STEADY_TIME))


class Throttled:
    """Logs a warning, unless it logged one `about` the same within the last `seconds`."""

    def __init__(self, log: logging.Logger, seconds: float) -> None:
        self._log, self._seconds = log, seconds
        self._due: dict[object, float] = {}

    def __call__(self, message: str, *, about: object = None) -> None:
        if time.monotonic() >= self._due.get(about, 0.0):
            self._due[about] = time.monotonic() + self._seconds
            self._log.warning("%s", message)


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
