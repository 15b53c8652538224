"""The real node in another process, and a real rclpy node to talk to it."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy")

from rclpy.qos import QoSProfile, ReliabilityPolicy  # noqa: E402
from sensor_msgs.msg import Image  # noqa: E402
from std_msgs.msg import Header  # noqa: E402

from rt_seg_ros.ros.messages import image_message  # noqa: E402

BIN = Path(sys.executable).parent
RELIABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_serial = count(1)


def node_command(*parameters, namespace="/", remap=None):
    settings = [word for parameter in parameters for word in ("-p", parameter)]
    remaps = ["-r", f"__ns:={namespace}", *(["-r", remap] if remap else [])]
    return [BIN / "segmentation_node", "--ros-args", *remaps, *settings]


class NodeProcess:
    def __init__(self, process, log_path):
        self.process, self._log_path = process, log_path

    @property
    def log(self):
        return self._log_path.read_text()


@contextmanager
def running(command, folder):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
    try:
        yield NodeProcess(process, folder / "log")
    finally:
        process.send_signal(signal.SIGINT)  # unlike SIGTERM, `ros2 launch` passes it on
        process.wait(30)


def frame(rgb):
    """With a stamp of its own."""
    header = Header(frame_id="front_optical")
    header.stamp.sec, header.stamp.nanosec = next(_serial), 123
    return image_message(rgb, header)


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1).squeeze()


class Peer:
    def __init__(self, node):
        self.node = node

    def listen(self, topic, qos=RELIABLE):
        inbox = []
        self.node.create_subscription(Image, topic, inbox.append, qos)
        return inbox

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            rclpy.spin_once(self.node, timeout_sec=left)

    def wait_for(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            meanwhile()
            self.spin(0.3)

    def ask(self, camera, message, *inboxes):
        """Repeat `message`, as discovery takes a moment, until each inbox has its answer."""

        def answers():
            return [next((m for m in box if m.header == message.header), None) for box in inboxes]

        self.wait_for(lambda: all(answers()), lambda: camera.publish(message))
        return answers()
