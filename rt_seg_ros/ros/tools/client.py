"""Talks to a segmentation node over DDS, as a camera and a subscriber would."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically as SetAll
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import CAMERA_TOPIC, MASK_TOPIC, ModelSettings
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.ros.session import command_node
from rt_seg_ros.ros.subscription import reliability_for
from rt_seg_ros.ros.tools.player import check_topic, claim_camera_topic
from rt_seg_ros.ros.tools.processes import check_alive, resident_mebibytes, segmentation_process
from rt_seg_ros.ros.tools.spinner import Spinner

_OWN_NODE_PATIENCE, _USERS_NODE_PATIENCE = 180, 20  # seconds; a first start compiles
_SECONDS_BEFORE_RESENDING = 5
_SECONDS_FOR_STATUS = 3
_RUNNING = ("model", "engine", "precision", "device", "input_size")


class Arrival(NamedTuple):
    image: Image
    time: int  # time.monotonic_ns


class NodeClient:
    def __init__(
        self,
        node: Node,
        camera_topic: str,
        outputs: Sequence[str],
        process: "subprocess.Popen[bytes] | None",
    ) -> None:
        self.node, self.outputs, self._process = node, outputs, process
        self.on_arrival: Callable[[Arrival], object] = lambda _: None
        self._patience = _OWN_NODE_PATIENCE if process else _USERS_NODE_PATIENCE
        self._latest: dict[str, Arrival] = {}
        self._changed = threading.Condition()
        self.camera = node.create_publisher(Image, camera_topic, 1)
        for topic in outputs:
            qos = QoSProfile(depth=20, reliability=reliability_for(node, topic))
            node.create_subscription(Image, topic, partial(self._receive, topic), qos)
        if not self.wait_until(self.camera.get_subscription_count, self._patience):
            raise EngineError(f"no node subscribes to {camera_topic}; start one, or see its log")
        self._spinner = Spinner(node)

    def ask(self, message: Image) -> tuple[int, list[Arrival]]:
        """When the message was sent, and each output's answer to it."""

        def answered() -> bool:
            headers = [each.image.header for each in self._latest.values()]
            return headers == [message.header] * len(self.outputs)

        # The first answer is lost if the node has not yet discovered our subscriptions.
        for _ in range(self._patience // _SECONDS_BEFORE_RESENDING):
            sent = time.monotonic_ns()
            self.camera.publish(message)
            if self.wait_until(answered, _SECONDS_BEFORE_RESENDING):
                return sent, [self._latest[topic] for topic in self.outputs]
        raise EngineError(
            f"no mask with the frame's header came on {self.outputs[0]} within {self._patience} s; "
            "see the node's log"
        )

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._changed:
            while not condition() and time.monotonic() < deadline:
                self.check_alive()
                self._changed.wait(0.1)
            return bool(condition())

    def check_alive(self) -> None:
        check_alive(self._process)

    def running(self) -> dict[str, str]:
        """What the node's diagnostics say that it runs. Empty if they do not."""
        found: dict[str, str] = {}

        def read(array: DiagnosticArray) -> None:
            for status in array.status:
                if status.name.endswith(f": {self.camera.topic_name}"):
                    found.update({x.key: x.value for x in status.values if x.key in _RUNNING})

        subscription = self.node.create_subscription(DiagnosticArray, "/diagnostics", read, 10)
        self.wait_until(lambda: found, self._patience if self._process else _SECONDS_FOR_STATUS)
        self.node.destroy_subscription(subscription)
        return dict(found)

    def set_parameters(self, **values: object) -> None:
        """Of our own node. It answers once they hold."""
        service = self.node.create_client(SetAll, "/segmentation/set_parameters_atomically")
        changes = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        self.wait_until(service.service_is_ready, self._patience)
        answer = service.call_async(SetAll.Request(parameters=changes))
        if not (self.wait_until(answer.done, self._patience) and answer.result().result.successful):
            raise EngineError(f"the node did not take {', '.join(values)}; see its log")
        self.node.destroy_client(service)

    def resident_mebibytes(self) -> float:
        assert self._process
        return resident_mebibytes(self._process.pid)

    def close(self) -> None:
        self._spinner.close()

    def _receive(self, topic: str, image: Image) -> None:
        arrival = Arrival(image, time.monotonic_ns())
        with self._changed:
            self._latest[topic] = arrival
            self.on_arrival(arrival)
            self._changed.notify_all()


@contextmanager
def private_node(
    settings: ModelSettings,
    outputs: Sequence[str] = (MASK_TOPIC,),
    parameters: Mapping[str, object] | None = None,
) -> Iterator[NodeClient]:
    """Starts the node, and moves this whole process to a private ROS domain with it."""
    keep_private(os.environ)
    with (
        command_node("rt_seg_client") as node,
        segmentation_process(settings, parameters=parameters) as process,
        closing(NodeClient(node, CAMERA_TOPIC, outputs, process)) as client,
    ):
        yield client


@contextmanager
def users_node(camera_topic: str, mask_topic: str) -> Iterator[NodeClient]:
    """Joins the user's own ROS domain."""
    check_topic(mask_topic)
    with command_node("rt_seg_client") as node:
        camera_topic = claim_camera_topic(node, camera_topic)
        outputs = [node.resolve_topic_name(mask_topic)]
        with closing(NodeClient(node, camera_topic, outputs, None)) as client:
            yield client
