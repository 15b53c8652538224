"""Labels each point of a cloud with the class that a camera sees there."""

import logging
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2, PointField

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED, USUAL_NAMES
from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.clouds import coordinates, paint
from rt_seg_ros.geometry.pairing import Pairing, Waiting
from rt_seg_ros.ros.cameras import camera_names
from rt_seg_ros.ros.declaring import check_given_parameters, declare
from rt_seg_ros.ros.inputs.masks import BlindError
from rt_seg_ros.ros.inputs.odometry import LidarMotion
from rt_seg_ros.ros.inputs.tf import Pose, Tf
from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.messages import with_data
from rt_seg_ros.ros.painter.parameters import PainterParameters, ViewParameters
from rt_seg_ros.ros.painter.view import View, lost
from rt_seg_ros.ros.session import log_through, steady_timer
from rt_seg_ros.ros.status import StatusPublisher
from rt_seg_ros.ros.subscription import MatchingSubscription
from rt_seg_ros.ros.troubles import SILENCE_ALLOWED, Troubles

_DEADLINE_CHECK_PERIOD = 0.05  # seconds
_COUNTED = ("received", "published", "unlabelled", "rejected", "lost")

log = logging.getLogger(__name__)


class PainterNode(Node):
    """For a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__("lidar_painter")
        log_through(self)

    def start(self) -> None:
        self._settings = settings = declare(self, PainterParameters())
        self._troubles, tf = Troubles(log), Tf(self)
        self._views = [
            View(self, name, each, tf, self._troubles, partial(self._on_mask, index))
            for index, (name, each) in enumerate(self._declare_views().items())
        ]
        check_given_parameters(self)
        self._lidar_pose = Pose(tf, "lidar_pose", settings.lidar_pose, required=False)
        self._motion = LidarMotion(self, self._troubles, deskew=settings.deskew)
        self._pairing = Pairing(settings.max_skew, settings.max_wait, len(self._views))
        self._counts, self._last_arrival = dict.fromkeys(_COUNTED, 0), time.monotonic()
        self._publisher = self.create_publisher(PointCloud2, "segmentation/points", 5)
        self._clouds = MatchingSubscription(
            self, PointCloud2, "points", self._on_cloud, depth=5, on_lost=self._on_lost
        )
        steady_timer(self, _DEADLINE_CHECK_PERIOD, self._publish_ready)
        StatusPublisher(self, self._report)
        log.info("Waiting for clouds on %s", self._clouds.topic)

    def _declare_views(self) -> dict[str, ViewParameters]:
        names, common = camera_names(self._settings.cameras), declare(self, ViewParameters())
        if len(names) > 1 and common.lidar_to_camera:
            raise SettingError(
                f"lidar_to_camera fits one camera only; set {names[0]}.lidar_to_camera and so on"
            )
        return {
            name: declare(self, common, prefix=f"{name}.") if name else common for name in names
        }

    def _on_mask(self, camera: int, mask: Image) -> None:
        self._pairing.add_mask(camera, mask, time.monotonic())
        self._publish_ready()

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self._counts["received"] += 1
        self._last_arrival = time.monotonic()
        if self._publisher.get_subscription_count():
            self._pairing.add_cloud(cloud, self._last_arrival)
            self._publish_ready()

    def _on_lost(self, count: int) -> None:
        self._counts["lost"] += count
        self._troubles.note("lost", Level.WARN, lost("Clouds", self._clouds.topic))

    def _publish_ready(self) -> None:
        for ready in self._pairing.take_ready(time.monotonic()):
            try:
                points = coordinates(ready.cloud)
            except InputError as error:
                self._counts["rejected"] += 1
                self._troubles.note("rejected", Level.ERROR, f"Skipped a cloud: {error}")
                continue
            labels = self._labels(ready, points)
            self._publisher.publish(painted_message(ready.cloud, labels, self._views[0].names))
            self._counts["published"] += 1

    def _labels(self, ready: Waiting, points: Any) -> Mask:
        """The first camera that sees a point labels it."""
        cloud, frame = ready.cloud, ready.cloud.header.frame_id
        sweep, labels = self._motion.sweep(cloud, points), None
        mount, blind = partial(self._lidar_pose.between, frame, stamp=stamp_of(cloud)), False
        for index, view in enumerate(self._views):
            mask, occlusion = ready.matches[index].mask, self._settings.occlusion
            try:
                if mask is None:
                    raise InputError(view.why_no_mask(cloud, ready.matches[index]))
                motion = self._motion.until(stamp_of(mask), sweep, mount)
                seen = view.labels(mask, points, frame, motion, occlusion=occlusion)
            except InputError as error:
                kind = f"{view.name} {'unpaired' if mask is None else 'unusable'}"
                by = view.name and f" by {view.name}"
                is_blind = isinstance(error, BlindError)
                blind |= is_blind
                level = Level.WARN if mask is None or is_blind else Level.ERROR
                self._troubles.note(kind, level, f"A cloud stays unlabelled{by}: {error}")
                continue
            labels = seen if labels is None else np.where(labels == UNLABELLED, seen, labels)
        if blind and labels is None:
            self._troubles.note("blind", Level.ERROR, "No camera can see")
        self._counts["unlabelled"] += labels is None
        return np.full(points.shape[1], UNLABELLED, np.uint8) if labels is None else labels

    def _report(self) -> list[Status]:
        for view in self._views:
            view.pass_on_doubts()
        values = {f"clouds_{kind}": count for kind, count in self._counts.items()}
        values["masks_lost"] = sum(view.masks_lost for view in self._views)
        status = self._troubles.status(self._clouds.topic, {**values, "motion": self._motion.state})
        silence = time.monotonic() - self._last_arrival
        if silence > SILENCE_ALLOWED:
            status = status._replace(level=Level.ERROR, message=f"no cloud for {silence:.0f} s")
        return [status]


def painted_message(
    cloud: PointCloud2, labels: Mask, names: Mapping[int, str] = USUAL_NAMES
) -> PointCloud2:
    data, added = paint(cloud, labels, names)
    fields = [field for field in cloud.fields if field.name not in ("label", "rgb")]
    fields += [PointField(name=name, offset=at, datatype=kind, count=1) for name, at, kind in added]
    painted = PointCloud2(
        header=cloud.header,
        height=cloud.height,
        width=cloud.width,
        fields=fields,
        is_bigendian=cloud.is_bigendian,
        point_step=data.shape[1],
        row_step=data.shape[1] * cloud.width,
        is_dense=cloud.is_dense,
    )
    return with_data(painted, data)
