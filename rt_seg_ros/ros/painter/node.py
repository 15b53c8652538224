"""Labels each point of a cloud with the class that the camera sees there."""

import logging
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.geometry.clouds import coordinates, paint
from rt_seg_ros.geometry.pairing import Pairing
from rt_seg_ros.geometry.projection import Projector
from rt_seg_ros.geometry.transforms import StaticTransforms, parse_transform
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.declaring import declare
from rt_seg_ros.ros.messages import with_data
from rt_seg_ros.ros.painter.parameters import PainterParameters
from rt_seg_ros.ros.session import Throttled, log_through, steady_timer
from rt_seg_ros.ros.subscription import MatchingSubscription

_DEADLINE_CHECK_PERIOD = 0.05  # seconds

log = logging.getLogger(__name__)


class PainterNode(Node):
    """For a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__("lidar_painter")
        log_through(self)

    def start(self) -> None:
        self._settings = declare(self, PainterParameters())
        self._pairing = Pairing(self._settings.max_skew, self._settings.max_wait)
        self._info: CameraInfo | None = None
        self._tree, self._fixed_transform = StaticTransforms(), None
        if self._settings.lidar_to_camera:
            self._fixed_transform = parse_transform(self._settings.lidar_to_camera)
        else:
            self._subscribe_to_static_transforms()
        self._warn = Throttled(log, 5)
        self._publisher = self.create_publisher(PointCloud2, "segmentation/points", 5)
        self._infos = MatchingSubscription(self, CameraInfo, "camera/camera_info", self._on_info)
        self._masks = MatchingSubscription(self, Image, "segmentation/mask", self._on_mask, depth=5)
        clouds = MatchingSubscription(self, PointCloud2, "points", self._on_cloud, depth=5)
        steady_timer(self, _DEADLINE_CHECK_PERIOD, self._publish_ready)
        log.info("Waiting for clouds on %s", clouds.topic)

    def _subscribe_to_static_transforms(self) -> None:
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError as error:
            raise SettingError(
                "/tf_static needs tf2_msgs; install it, or set lidar_to_camera"
            ) from error
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(
            TFMessage, "/tf_static", lambda message: self._tree.add(message.transforms), latched
        )

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_mask(self, mask: Image) -> None:
        self._pairing.add_mask(mask)
        self._publish_ready()

    def _on_cloud(self, cloud: PointCloud2) -> None:
        if self._publisher.get_subscription_count():
            self._pairing.add_cloud(cloud, time.monotonic())
            self._publish_ready()

    def _publish_ready(self) -> None:
        for cloud, mask in self._pairing.take_ready(time.monotonic()):
            try:
                points = coordinates(cloud)
            except InputError as error:
                self._warn(f"Skipped a cloud: {error}")
                continue
            try:
                labels = self._labels(points, cloud.header.frame_id, mask)
            except InputError as error:
                self._warn(f"A cloud stays unlabelled: {error}")
                labels = np.full(points.shape[1], UNLABELLED, np.uint8)
            self._publisher.publish(painted_message(cloud, labels))

    def _labels(self, points: Any, lidar_frame: str, mask: Image | None) -> Mask:
        if mask is None:
            raise InputError(
                f"no mask on {self._masks.topic} is within max_skew of it; check that the camera "
                "runs and shares the lidar's clock"
            )
        if self._info is None:
            raise InputError(f"nothing has come on {self._infos.topic}; set camera_info_topic")
        to_camera, camera_frame = self._fixed_transform, self._info.header.frame_id
        if to_camera is None:
            to_camera = self._tree.between(lidar_frame, camera_frame)
        if to_camera is None:
            raise InputError(
                f"/tf_static does not connect {lidar_frame!r} to {camera_frame!r}; "
                "publish that transform, or set lidar_to_camera"
            )
        projector = Projector(self._info, to_camera, rectified=self._settings.rectified)
        return projector.labels(points, decode_mask(mask))


def painted_message(cloud: PointCloud2, labels: Mask) -> PointCloud2:
    data, added = paint(cloud, labels)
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
