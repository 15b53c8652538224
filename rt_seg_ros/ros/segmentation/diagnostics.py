"""What the node tells /diagnostics, the log and the readers of its masks about its cameras."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticStatus

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.cameras import camera_topic
from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.mask_status import SUFFIX, MaskStatus
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.session import LATCHED, Throttled
from rt_seg_ros.ros.status import StatusPublisher

if TYPE_CHECKING:
    from rt_seg_ros.ros.segmentation.pipeline import Pipeline

_SILENCE_BEFORE_HINT = 3.0  # seconds
_LOGGED_FAULTS = ("blind", "stuck", "unsure")
_TRANSPORTS = {"sensor_msgs/msg/Image": "raw", "sensor_msgs/msg/CompressedImage": "compressed"}

log = logging.getLogger(__name__)


class _MaskStatusPublisher:
    """Publishes when the classes or the kinds of doubt change.

    It is there before the mask's publisher, so that no reader takes that for one without a table.
    """

    def __init__(self, node: Any, camera: str) -> None:
        mask_topic = node.resolve_topic_name(camera_topic(camera, "segmentation/mask"))
        self._publisher = node.create_publisher(DiagnosticStatus, mask_topic + SUFFIX, LATCHED)
        self._lock = threading.Lock()
        self._told: object = None

    def update(self, pipeline: "Pipeline") -> None:
        with self._lock:
            segmenter = pipeline.segmenter
            doubts = pipeline.health.doubts(time.monotonic(), segmenter.card.unsure_share)
            if (news := (segmenter.classes, list(doubts))) != self._told:
                self._told, names = news, {each.id: each.name for each in segmenter.classes}
                self._publisher.publish(MaskStatus(names, doubts).message())


class Diagnostics:
    """A monitor keeps the last word under each name, so no name is ever left on a warning."""

    def __init__(self, node: Any, cameras: Mapping[str, CameraParameters]) -> None:
        self._node, self._cameras = node, cameras
        self._state = "unconfigured"
        self._pipelines: Sequence[Pipeline] = ()
        self._mask_statuses = [_MaskStatusPublisher(node, name) for name in cameras]
        self._topics: list[str] = []  # under which the cameras were last reported
        self._hints: dict[str, str] = {}  # the latest per silent camera
        self._next_hints: dict[str, float] = {}  # when each is due
        self._warn = Throttled(log, 30)
        self.wrong_transport: SettingError | None = None
        StatusPublisher(node, self._report, self._is_idle)

    def show(self, state: str) -> None:
        """The cameras are only served in the state `active`."""
        self._state = state

    def watch(self, pipelines: "Sequence[Pipeline]") -> None:
        """One per camera, or none."""
        self._pipelines = pipelines
        self.update_mask_statuses()

    def activate(self) -> None:
        for pipeline, status in zip(self._pipelines, self._mask_statuses, strict=True):
            pipeline.health.on_seen = partial(status.update, pipeline)  # ahead of the frame's mask
        self.show("active")

    def update_mask_statuses(self) -> None:
        for pipeline, status in zip(self._pipelines, self._mask_statuses, strict=False):
            status.update(pipeline)

    def _is_idle(self) -> bool:
        return self._state != "active" or all(each.topic in self._hints for each in self._pipelines)

    def _report(self) -> list[Status]:
        if (state := self._state) != "active":
            return [Status(subject, Level.WARN, state) for subject in (*self._topics, "")]
        self.update_mask_statuses()
        pairs = zip(self._pipelines, self._cameras.values(), strict=False)
        statuses = [self._status(pipeline, camera.image_transport) for pipeline, camera in pairs]
        earlier, self._topics = self._topics, [status.subject for status in statuses]
        left = [Status(x, Level.OK, "no longer read") for x in earlier if x not in self._topics]
        return [*statuses, *left, Status("", Level.OK, state)]

    def _status(self, pipeline: "Pipeline", transport: str) -> Status:
        segmenter, topic, size = pipeline.segmenter, pipeline.topic, pipeline.frame_size
        report = pipeline.health.report(
            time.monotonic(), segmenter.card.unsure_share, pipeline.fallback
        )
        if report.silent_for > _SILENCE_BEFORE_HINT:
            self._hint(topic, transport)
        else:
            self._hints.pop(topic, None)
        if report.message.startswith(_LOGGED_FAULTS):
            self._warn(f"{topic} is {report.message}", about=(topic, report.message.split()[0]))
        engine = pipeline.engine
        values = report.values | {
            "model": segmenter.card.model,
            "engine": str(engine),
            "precision": engine.precision,
            "device": str(engine.device),
            "input_size": str(segmenter.input_size_for(size)) if size else "",
        }
        return Status(topic, report.level, report.message, values)

    def _hint(self, topic: str, transport: str) -> None:
        """Reading the graph holds up the other cameras' frames, so it is done seldom."""
        if (now := time.monotonic()) < self._next_hints.get(topic, 0):
            return
        self._next_hints[topic] = now + _SILENCE_BEFORE_HINT
        published = {
            name: {_TRANSPORTS.get(x.topic_type) for x in publishers}
            for name, types in sorted(self._node.get_topic_names_and_types())
            if not _TRANSPORTS.keys().isdisjoint(types)
            and "/segmentation/" not in name
            and (publishers := self._node.get_publishers_info_by_topic(name))
        }
        cameras = ", ".join(published) or "none"
        hint = (
            f"No frames on {topic}. Image topics with a publisher: {cameras}. "
            "Check image_topic, image_transport and ROS_DOMAIN_ID"
        )
        if transport != "auto" and topic in published and transport not in published[topic]:
            self.wrong_transport = wrong_transport(topic, transport)
            hint = f"No frames: {self.wrong_transport}"
        if self._hints.get(topic) != hint:
            self._hints[topic] = hint
            log.warning("%s", hint)


def wrong_transport(topic: str, transport: str) -> SettingError:
    other = "compressed" if transport == "raw" else "raw"
    return SettingError(
        f"image_transport is {transport}, but the images on {topic} are {other}; "
        "leave image_transport out, or name another topic"
    )
