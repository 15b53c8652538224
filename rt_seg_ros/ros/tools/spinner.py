"""Runs a node's callbacks on a thread, so that arrivals are timed while the caller works."""

import threading
from contextlib import suppress

from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class Spinner:
    def __init__(self, node: Node) -> None:
        self._executor, self._closing = SingleThreadedExecutor(), False
        self._executor.add_node(node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._executor.create_task(lambda: None)  # ends the wait
            self._thread.join()
            self._executor.shutdown()

    def _spin(self) -> None:
        while not self._closing:
            with suppress(InvalidHandle):  # a subscription ended while a message waited
                self._executor.spin_once()
