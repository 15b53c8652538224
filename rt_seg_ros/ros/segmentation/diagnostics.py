"""What the node tells /diagnostics and the log about its cameras."""

import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.ros.status import StatusPublisher

if TYPE_CHECKING:
    from rt_seg_ros.ros.segmentation.pipeline import Pipeline

_SILENCE_BEFORE_HINT = 3.0  # seconds
_LOGGED_FAULTS = ("blind", "stuck", "unsure")

log = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, node: Any, *, idle: str) -> None:
        self._node = node
        self._subject: str | Sequence[Pipeline] = idle
        self._hints: dict[str, str] = {}  # the latest per silent camera
        self._warn = Throttled(log, 30)
        StatusPublisher(node, self._report, self._is_idle)

    def show(self, state: str) -> None:
        """For the times when no camera is served."""
        self._subject = state

    def watch(self, pipelines: "Sequence[Pipeline]") -> None:
        self._subject = pipelines

    def _is_idle(self) -> bool:
        subject = self._subject
        return isinstance(subject, str) or all(each.topic in self._hints for each in subject)

    def _report(self) -> list[Status]:
        if isinstance(subject := self._subject, str):
            return [Status("", Level.WARN, subject)]
        return [self._status(pipeline) for pipeline in subject]

    def _status(self, pipeline: "Pipeline") -> Status:
        segmenter, topic, size = pipeline.segmenter, pipeline.topic, pipeline.frame_size
        report = pipeline.health.report(time.monotonic(), segmenter.card.unsure_share)
        if report.silent_for > _SILENCE_BEFORE_HINT:
            self._hint(topic)
        else:
            self._hints.pop(topic, None)
        if report.message.startswith(_LOGGED_FAULTS):
            self._warn(f"{topic} is {report.message}", about=(topic, report.message.split()[0]))
        values = report.values | {
            "model": segmenter.card.model,
            "engine": str(segmenter.engine),
            "precision": segmenter.engine.precision,
            "device": str(segmenter.engine.device),
            "input_size": str(segmenter.input_size_for(size)) if size else "",
        }
        return Status(topic, report.level, report.message, values)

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
