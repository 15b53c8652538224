"""The real node in another process, and a real rclpy node to talk to it."""

import signal
import struct
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically as SetAll
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from camera_support import image_fields
from rt_seg_ros.ros.messages import image_message, jpeg_message

BIN = Path(sys.executable).parent
RELIABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
OK, WARN, ERROR = range(3)
_serial = count(1)


def node_command(*parameters, namespace="/", remap=None, executable="segmentation_node"):
    settings = [word for parameter in parameters for word in ("-p", parameter)]
    remaps = ["-r", f"__ns:={namespace}", *(["-r", remap] if remap else [])]
    return [BIN / executable, "--ros-args", *remaps, *settings]


class NodeProcess:
    def __init__(self, process, log_path):
        self.process, self.folder, self._log_path = process, log_path.parent, log_path

    @property
    def log(self):
        return self._log_path.read_text()


@contextmanager
def running(command, folder):
    folder.mkdir(exist_ok=True)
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


def jpeg_frame(rgb):
    return jpeg_message([rgb], frame(rgb).header)


def live(rgb):
    """With other bytes each time, as a sensor's noise gives them."""
    noisy = rgb.copy()
    noisy[:2, :2] = np.random.default_rng(next(_serial)).integers(256, size=(2, 2, 3))
    return noisy


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1).squeeze()


def autoware_decoded(data, rows, columns):
    """Reads runs as runLengthDecoder in Autoware's perception_utils does."""
    ids = b"".join(bytes([value]) * length for value, length in struct.iter_unpack("=Bi", data))
    return np.frombuffer(ids, np.uint8).reshape(rows, columns)


class Peer:
    def __init__(self, node):
        self.node = node

    def listen(self, topic, qos=RELIABLE, kind=Image):
        inbox = []
        self.node.create_subscription(kind, topic, inbox.append, qos)
        return inbox

    def watch_health(self):
        """The latest status by name."""
        latest = defaultdict(dict)

        def keep(array):
            for status in array.status:
                values = {pair.key: pair.value for pair in status.values}
                latest[status.name] = values | {"level": ord(status.level), "text": status.message}

        self.node.create_subscription(DiagnosticArray, "/diagnostics", keep, RELIABLE)
        return latest

    def call(self, kind, service, request, meanwhile=lambda: None):
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        future = client.call_async(request)
        self.wait_for(future.done, meanwhile)
        return future.result()

    def set_parameters(self, node_name, meanwhile=lambda: None, **values):
        changes = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        service, request = (
            f"{node_name}/set_parameters_atomically",
            SetAll.Request(parameters=changes),
        )
        return self.call(SetAll, service, request, meanwhile).result

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            rclpy.spin_once(self.node, timeout_sec=left)

    def wait_for(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            meanwhile()
            end = time.monotonic() + 0.3
            while not condition() and (left := end - time.monotonic()) > 0:
                rclpy.spin_once(self.node, timeout_sec=left)

    def ask(self, camera, message, *inboxes):
        """Repeat `message`, as discovery takes a moment, until each inbox has its answer."""

        def answers():
            return [next((m for m in box if m.header == message.header), None) for box in inboxes]

        self.wait_for(lambda: all(answers()), lambda: camera.publish(message))
        return answers()


def encoded_frame(rgb, encoding, **options):
    fields = vars(image_fields(rgb, encoding, **options))
    return Image(header=frame(rgb).header, **fields | {"data": array("B", fields["data"])})


def cloud_message(cloud, header=None):
    fields = [PointField(**vars(field)) for field in cloud.fields]
    changed = {"fields": fields, "data": array("B", cloud.data), "header": header or Header()}
    return PointCloud2(**vars(cloud) | changed)
