"""Times the real node under cameras that keep their own rate, whether it keeps up or not."""

import os
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, groupby, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from rclpy.node import Node

from rt_seg_ros.benchmark.worker import peak_mebibytes
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.ros.messages import message_type
from rt_seg_ros.ros.session import command_node
from rt_seg_ros.ros.tools.pretend import camera_message
from rt_seg_ros.ros.tools.processes import check_alive, cpu_seconds, segmentation_process
from rt_seg_ros.ros.tools.spinner import Spinner

_PATIENCE = 180  # seconds; a first start compiles
_SECONDS_FOR_LAST_MASK = 10
_SECONDS_BETWEEN_TRIES = 1 / 30


class Case(NamedTuple):
    name: str
    encoding: str
    cameras: int = 1
    outputs: tuple[str, ...] = ("mask",)


CASES = (
    Case("rgb8", "rgb8"),
    Case("bgr8", "bgr8"),
    Case("yuv", "yuyv"),
    Case("bayer", "bayer_rggb8"),
    Case("jpeg", "jpeg"),
    Case("overlay", "rgb8", outputs=("mask", "overlay")),
    Case("jpeg_overlay", "rgb8", outputs=("mask", "overlay/compressed")),
    Case("four", "rgb8", cameras=4),
)


class Timing(NamedTuple):
    sent: int
    answered: dict[str, int]  # by output
    median_ms: float
    p95_ms: float
    cpu_ms: float  # of the node, for each mask


class _Camera:
    """Publishes frames, and notes when each answer comes."""

    def __init__(self, node: Node, name: str, case: Case) -> None:
        topic = f"/{name}/camera/image_raw{'/compressed' if case.encoding == 'jpeg' else ''}"
        self._publisher = node.create_publisher(message_type(topic), topic, 1)
        self._stamps = count(1)
        self.sent: dict[int, float] = {}
        self.arrived: dict[str, dict[int, float]] = {output: {} for output in case.outputs}
        for output, times in self.arrived.items():
            topic = f"/{name}/segmentation/{output}"
            note = partial(self._note, times)
            node.create_subscription(message_type(topic), topic, note, 10, raw=True)

    def send(self, message: Any) -> None:
        message.header.stamp.sec = stamp = next(self._stamps)
        self.sent[stamp] = time.perf_counter()
        self._publisher.publish(message)

    @property
    def is_answered(self) -> bool:
        return all(max(self.sent) in times for times in self.arrived.values())

    def delays(self, output: str) -> list[float]:
        times = dict(self.arrived[output])
        return [times[stamp] - sent for stamp, sent in self.sent.items() if stamp in times]

    def _note(self, times: dict[int, float], serialised: bytes) -> None:
        (stamp,) = struct.unpack_from("=i", serialised, 4)  # first after CDR's own header
        times[stamp] = time.perf_counter()


class CameraTimer:
    def __init__(self, settings: ModelSettings, frames: Sequence[Rgb]) -> None:
        self._settings, self._frames = settings, frames

    def start_up(self, size: Size) -> tuple[float, float]:
        """The seconds to the first mask, and the node's peak mebibytes by then."""
        messages = self._messages(CASES[0], size)
        with _cameras(["start"], CASES[0]) as cameras:
            began = time.perf_counter()
            with self._node(["start"]) as process:
                _connect(cameras, messages[0], process)
                return min(cameras[0].arrived["mask"].values()) - began, peak_mebibytes(process.pid)

    def time(
        self, cases: Sequence[Case], sizes: Sequence[Size], rate: float, seconds: float
    ) -> Iterator[tuple[Case, Size, Timing]]:
        """A node divides the cores by its number of cameras, so each number gets its own."""
        for number, alike in groupby(cases, lambda case: case.cameras):
            names = [f"camera{n}" for n in range(number)]
            with self._node(names) as process:
                for case, size in product(alike, sizes):
                    with _cameras(names, case) as cameras:
                        messages = self._messages(case, size)
                        _connect(cameras, messages[0], process)
                        yield case, size, _timed(cameras, messages, process.pid, rate, seconds)

    def _node(self, cameras: list[str]) -> Any:
        quiet = "error"  # or it would warn of no frames between two cases
        return segmentation_process(self._settings, "/", quiet, {"cameras": ",".join(cameras)})

    def _messages(self, case: Case, size: Size) -> list[Any]:
        return [camera_message(cv2.resize(rgb, size), case.encoding) for rgb in self._frames]


@contextmanager
def camera_timer(settings: ModelSettings, frames: Sequence[Rgb]) -> Iterator[CameraTimer]:
    """Moves this whole process to a private ROS domain."""
    keep_private(os.environ)
    with command_node("rt_seg_bench"):
        yield CameraTimer(settings, frames)


@contextmanager
def _cameras(names: list[str], case: Case) -> Iterator[list[_Camera]]:
    node = Node("cameras")
    try:
        cameras = [_Camera(node, name, case) for name in names]
        with closing(Spinner(node)):
            yield cameras
    finally:
        node.destroy_node()


def _connect(cameras: list[_Camera], message: Any, process: "subprocess.Popen[bytes]") -> None:
    """Until every output answers at this size."""
    deadline = time.monotonic() + _PATIENCE
    for camera in cameras:
        camera.sent.clear()
        while not all(map(camera.delays, camera.arrived)):
            check_alive(process)
            if time.monotonic() > deadline:
                raise EngineError(f"the node gave no mask within {_PATIENCE} s; see its log")
            camera.send(message)
            time.sleep(_SECONDS_BETWEEN_TRIES)


def _wait_for_last_answers(cameras: list[_Camera]) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_LAST_MASK
    while not all(camera.is_answered for camera in cameras) and time.monotonic() < deadline:
        time.sleep(0.05)


def _timed(
    cameras: list[_Camera], messages: list[Any], pid: int, rate: float, seconds: float
) -> Timing:
    _wait_for_last_answers(cameras)
    for camera in cameras:
        camera.sent.clear()
    frames = max(1, round(rate * seconds)) * len(cameras)
    began, used = time.perf_counter(), cpu_seconds(pid)
    for number in range(frames):
        time.sleep(max(0, began + number / rate / len(cameras) - time.perf_counter()))
        turn, index = divmod(number, len(cameras))
        cameras[index].send(messages[turn % len(messages)])
    _wait_for_last_answers(cameras)
    used = cpu_seconds(pid) - used
    delays = {
        output: [1000 * delay for camera in cameras for delay in camera.delays(output)]
        for output in cameras[0].arrived
    }
    median, p95 = np.percentile(delays["mask"] or [np.nan], (50, 95))
    answered = {output: len(each) for output, each in delays.items()}
    return Timing(frames, answered, median, p95, 1000 * used / max(answered["mask"], 1))
