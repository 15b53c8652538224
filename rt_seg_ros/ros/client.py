"""Runs the real node in a process of its own, and talks to it over DDS as a user's nodes would."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import rclpy
import yaml
from rclpy.node import Node
from sensor_msgs.msg import Image

from rt_seg_ros.arrays import Mask, Rgb
from rt_seg_ros.errors import EngineError
from rt_seg_ros.images.messages import decode_image
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.ros.messages import image_message
from rt_seg_ros.ros.player import camera_header
from rt_seg_ros.ros.session import ros_node

_PATIENCE = 180  # seconds; a first start compiles
_SECONDS_BEFORE_RESENDING = 5
_OUTPUTS = ("mask", "overlay")


class Answer(NamedTuple):
    mask: Mask
    overlay: Rgb
    seconds_to_mask: float


class NodeClient:
    def __init__(self, node: Node, process: "subprocess.Popen[bytes]") -> None:
        self._node, self._process = node, process
        self._arrived: dict[str, tuple[Image, float]] = {}
        self._camera = node.create_publisher(Image, "camera/image_raw", 1)
        for output in _OUTPUTS:
            node.create_subscription(
                Image, f"segmentation/{output}", partial(self._keep, output), 1
            )
        if not self._spin_until(self._camera.get_subscription_count, _PATIENCE):
            raise EngineError(f"the node did not start within {_PATIENCE} s; see its log above")

    def segment(self, rgb: Rgb) -> Answer:
        message = image_message(rgb, camera_header(self._node))

        def answered() -> bool:
            headers = [image.header for image, _ in self._arrived.values()]
            return headers == [message.header] * len(_OUTPUTS)

        sent = time.perf_counter()
        # The first answer is lost if the node has not yet discovered our subscriptions.
        for _ in range(_PATIENCE // _SECONDS_BEFORE_RESENDING):
            self._camera.publish(message)
            if self._spin_until(answered, _SECONDS_BEFORE_RESENDING):
                mask, arrival = self._arrived["mask"]
                pixels = np.frombuffer(mask.data, np.uint8).reshape(mask.height, mask.width)
                return Answer(pixels, decode_image(self._arrived["overlay"][0]), arrival - sent)
        raise EngineError(f"the node gave no mask within {_PATIENCE} s; see its log above")

    def _keep(self, output: str, image: Image) -> None:
        self._arrived[output] = image, time.perf_counter()

    def _spin_until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            if self._process.poll() is not None:
                raise EngineError("the node has stopped; its log above says why")
            rclpy.spin_once(self._node, timeout_sec=0.1)
        return bool(condition())


@contextmanager
def private_node(parameters: Mapping[str, str | int]) -> Iterator[NodeClient]:
    """Moves this whole process to a private ROS domain, so no frame can reach a vehicle."""
    keep_private(os.environ)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
        settings = {"/**": {"ros__parameters": dict(parameters)}}
        yaml.safe_dump(settings, file, allow_unicode=True)
        file.flush()
        command = [sys.executable, "-m", "rt_seg_ros.ros.node"]
        with ros_node("rt_seg_demo") as node:
            process = subprocess.Popen([*command, "--ros-args", "--params-file", file.name])
            try:
                yield NodeClient(node, process)
            finally:
                process.terminate()
                process.wait()
