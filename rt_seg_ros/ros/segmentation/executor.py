"""An executor that keeps taking frames while a service loads a model."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from rclpy.executors import Executor, TimeoutException
from rclpy.service import Service

from rt_seg_ros.core.errors import one_line

log = logging.getLogger(__name__)


class ServicesAsideExecutor(Executor):
    """Runs services on other threads, and all else on the spinning one.

    rclpy's MultiThreadedExecutor competes for the GIL with each callback that it hands over,
    which delays some frames by tens of milliseconds.
    """

    def __init__(self) -> None:
        super().__init__()
        self._services = ThreadPoolExecutor(2, "services")

    def spin_once(self, timeout_sec: float | None = None) -> None:
        with suppress(TimeoutException):
            handler, entity, _ = self.wait_for_ready_callbacks(timeout_sec=timeout_sec)
            if isinstance(entity, Service):
                self._services.submit(_answer, handler)
                while not (handler.executing() or handler.done()):  # or it is handed out again
                    time.sleep(0.001)
            else:
                handler()
                handler.result()


def _answer(handler: Any) -> None:
    """A bad request, such as a transition that is not available, must not end the node."""
    handler()
    if handler.exception():
        log.warning("A service call failed: %s", one_line(handler.exception()))
