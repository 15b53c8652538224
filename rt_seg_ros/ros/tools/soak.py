"""Drives the real node with good and faulty frames, swaps its model, and watches its memory."""

import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, cycle

import cv2
import numpy as np
from sensor_msgs.msg import Image

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.messages import with_data
from rt_seg_ros.ros.tools.client import NodeClient
from rt_seg_ros.ros.tools.pretend import camera_message, ignore_messages
from rt_seg_ros.sources.rendered import RenderedDrive

_ROUND = 100  # frames between two readings of the memory
_PICTURES_EVERY = 10  # rounds
_PICTURES = ("overlay", "overlay/compressed", "confidence", "autoware_mask")
_STUCK_SECONDS = 3.3  # two to count as stuck, and one for the report
_BREAKAGES: tuple[dict[str, object], ...] = (
    {"data": array("B")},
    {"data": array("B", bytes(99))},
    {"step": 1},
    {"encoding": "16UC1"},
    {"encoding": "nonsense"},
    {"width": 50_000, "height": 50_000},
)


class Soak:
    def __init__(self, node: NodeClient, settings: ModelSettings, camera_size: Size) -> None:
        self._node, self._weights = node, str(settings.weights or "")
        self._stamps = count(1)
        self.swaps = 0
        drive = RenderedDrive()
        sizes = [Size(camera_size.width + n, camera_size.height + n) for n in range(4)]
        pictures = [cv2.resize(drive.frame(9 * n), size) for n, size in enumerate(sizes)]
        encodings = ("rgb8", "bgr8", "bgra8", "mono8", "bayer_rggb8")
        seeing = [camera_message(rgb, each) for each in encodings for rgb in pictures]
        self._seeing = cycle([*seeing, _with_hot_pixel(pictures[0])])
        self._blind = cycle(
            camera_message(np.full_like(pictures[0], level), "rgb8") for level in (0, 128, 255)
        )
        self._broken = cycle(_broken(pictures[0], fields) for fields in _BREAKAGES)

    def run(self, frames: int) -> Iterator[tuple[int, float]]:
        """The count of answered frames and the node's resident MiB, again and again."""
        size = min(_ROUND, max(1, frames // 20))
        swap_every = max(frames // 20, min(frames // 2, 1000))
        self._answer(size=1)
        self._swap()  # a process's first swap loads more code
        for number, done in enumerate(range(0, frames, size)):
            if done and done % swap_every < size:
                self._repeat_one_frame()
                self._swap()
            with self._subscribed(() if number % _PICTURES_EVERY else _PICTURES):
                self._answer(min(size, frames - done))
            yield min(done + size, frames), self._node.resident_mebibytes()

    def _answer(self, size: int) -> None:
        for _ in range(size):
            stamp = next(self._stamps)
            if stamp % 10 == 0:
                self._node.camera.publish(next(self._broken))
                time.sleep(0.002)  # or the next frame would replace it unread
            is_blind = stamp % 25 == 0
            message = next(self._blind if is_blind else self._seeing)
            message.header.stamp.sec = stamp
            _, (answer,) = self._node.ask(message)
            mask = decode_mask(answer.image)
            if mask.shape != (message.height, message.width) or (
                is_blind and (mask != UNLABELLED).any()
            ):
                raise EngineError(f"frame {stamp} got a wrong mask; please report this")

    def _repeat_one_frame(self) -> None:
        message, end = next(self._seeing), time.monotonic() + _STUCK_SECONDS
        while time.monotonic() < end:
            self._node.camera.publish(message)
            time.sleep(0.1)

    def _swap(self) -> None:
        """For another copy of the same weights, so that the memory before and after compares."""
        self._node.set_parameters(weights=self._weights)
        self.swaps += 1

    @contextmanager
    def _subscribed(self, topics: tuple[str, ...]) -> Iterator[None]:
        node = self._node.node
        subscriptions = [ignore_messages(node, f"/segmentation/{each}") for each in topics]
        yield
        for each in subscriptions:
            node.destroy_subscription(each)


def _with_hot_pixel(rgb: Rgb) -> Image:
    samples = rgb[..., 1].astype("<u2") << 4
    samples[1, 1] = 0xFFFF
    message = camera_message(rgb, "mono8")
    message.encoding, message.step = "mono16", 2 * message.width
    return with_data(message, samples.view(np.uint8))


def _broken(rgb: Rgb, fields: dict[str, object]) -> Image:
    message = camera_message(rgb, "rgb8")
    for field, value in fields.items():
        setattr(message, field, value)
    return message
