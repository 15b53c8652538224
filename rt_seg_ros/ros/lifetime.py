"""How the long-running nodes live and end."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from rt_seg_ros.core.process import run_program

if TYPE_CHECKING:
    from rclpy.executors import Executor


def run_until_signalled(serve: Callable[[threading.Event], None]) -> NoReturn:
    """`serve` returns soon after its event is set. No other thread is waited for.

    One that is loading a model, or hangs in a driver, would otherwise keep the process up.
    """
    stop = stop_on_signals()
    status = 1
    try:
        status = run_program(lambda: serve(stop))
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def spin(executor: "Executor", node: Any, stop: threading.Event, check: Callable[[], None]) -> None:
    """Python only sees a signal on this thread, so callbacks run on another.

    That one can then sleep until there is work; each wake costs rclpy milliseconds.
    """
    from rclpy.exceptions import InvalidHandle

    def run_callbacks() -> None:
        while not stop.is_set():
            with suppress(InvalidHandle):  # a subscription was replaced while a message waited
                executor.spin_once()

    executor.add_node(node)
    with ThreadPoolExecutor(1, "callbacks") as thread:
        callbacks = thread.submit(run_callbacks)
        try:
            while not (stop.is_set() or callbacks.done()):
                time.sleep(0.1)  # not stop.wait, whose lock the signal handler takes
                check()
        finally:
            stop.set()
            executor.create_task(lambda: None)  # ends the wait
    callbacks.result()


def run_single_threaded(import_node: Callable[[], Any]) -> NoReturn:
    """For a node whose callbacks are all short.

    Its class is imported late, so that signals and missing libraries are handled.
    """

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
