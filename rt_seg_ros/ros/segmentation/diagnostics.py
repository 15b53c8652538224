"""/diagnostics: once a second, and at once when a level changes."""

import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup

from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.ros.segmentation.health import Level
from rt_seg_ros.ros.session import steady_timer

if TYPE_CHECKING:
    from rt_seg_ros.ros.segmentation.pipeline import Pipeline

_CHECKS_PER_SECOND = 5  # while frames come; an idle node checks once
_SILENCE_BEFORE_HINT = 3.0  # seconds

log = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, node: Any, *, idle: str) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._subject: str | Sequence[Pipeline] = idle
        self._levels: list[bytes] = []
        self._checks = 0
        self._hints: dict[str, str] = {}  # the latest per silent camera
        group = MutuallyExclusiveCallbackGroup()
        self._timer = steady_timer(node, 1 / _CHECKS_PER_SECOND, self._check, group)

    def show(self, state: str) -> None:
        """For the times when no camera is served."""
        self._subject = state

    def watch(self, pipelines: "Sequence[Pipeline]") -> None:
        self._subject = pipelines

    def _check(self) -> None:
        subject, name = self._subject, self._node.get_fully_qualified_name().lstrip("/")
        if isinstance(subject, str):
            statuses = [DiagnosticStatus(level=bytes([Level.WARN]), name=name, message=subject)]
        else:
            statuses = [self._status(name, pipeline) for pipeline in subject]
        levels = [status.level for status in statuses]
        is_idle = isinstance(subject, str) or all(each.topic in self._hints for each in subject)
        self._timer.timer_period_ns = NANOSECONDS // (1 if is_idle else _CHECKS_PER_SECOND)
        self._checks += 1
        if is_idle or levels != self._levels or self._checks % _CHECKS_PER_SECOND == 0:
            array = DiagnosticArray(status=statuses)
            array.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(array)
        self._levels = levels

    def _status(self, node_name: str, pipeline: "Pipeline") -> DiagnosticStatus:
        report, segmenter = pipeline.health.report(time.monotonic()), pipeline.segmenter
        if report.silent_for > _SILENCE_BEFORE_HINT:
            self._hint(pipeline.topic)
        else:
            self._hints.pop(pipeline.topic, None)
        values = report.values | {
            "model": segmenter.card.model,
            "engine": str(segmenter.engine),
            "device": str(segmenter.engine.device),
            "input_size": str(pipeline.input_size or ""),
        }
        return DiagnosticStatus(
            level=bytes([report.level]),
            name=f"{node_name}: {pipeline.topic}",
            message=report.message,
            hardware_id=values["device"],
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _hint(self, topic: str) -> None:
        cameras = [
            name
            for name, types in sorted(self._node.get_topic_names_and_types())
            if any(kind.startswith("sensor_msgs/") and kind.endswith("Image") for kind in types)
            and "/segmentation/" not in name
            and self._node.count_publishers(name)
        ]
        hint = (
            f"No frames on {topic}. Image topics with a publisher: {', '.join(cameras) or 'none'}. "
            "Check image_topic, image_transport and ROS_DOMAIN_ID"
        )
        if self._hints.get(topic) != hint:
            self._hints[topic] = hint
            log.warning("%s", hint)
