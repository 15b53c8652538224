"""The optional cloud, as it would have been at the moment of a mask."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.geometry.clouds import coordinates
from rt_seg_ros.ros.free_space.parameters import FreeSpaceParameters
from rt_seg_ros.ros.inputs.odometry import LidarMotion
from rt_seg_ros.ros.inputs.tf import Pose, Tf
from rt_seg_ros.ros.subscription import MatchingSubscription
from rt_seg_ros.ros.troubles import Troubles

# Seconds from the mask's stamp. A 10 Hz lidar's newest scan began up to 0.2 s ago.
_STALE = 0.3
_KEPT = 12  # clouds, for a mask that took long


class CloudFeed:
    def __init__(
        self,
        node: Node,
        settings: FreeSpaceParameters,
        tf: Tf,
        troubles: Troubles,
        on_cloud: Callable[[], None],
    ) -> None:
        self._node, self._tf, self._on_cloud = node, tf, on_cloud
        self._ground_frame, self._has_pose = settings.ground_frame, bool(settings.cloud_pose)
        self._pose = Pose(tf, "cloud_pose", settings.cloud_pose, required=False)
        self._clouds: deque[PointCloud2] = deque(maxlen=_KEPT)
        self.topic = MatchingSubscription(node, PointCloud2, "points", self._add, depth=2).topic
        self._is_remapped = self.topic != node.resolve_topic_name("points", only_expand=True)
        self.motion = LidarMotion(node, troubles, deskew=settings.deskew)

    @property
    def is_expected(self) -> bool:
        is_set_up = self._has_pose or self._is_remapped
        return bool(is_set_up or self._clouds or self._node.count_publishers(self.topic))

    def is_awaited(self, stamp: int) -> bool:
        """Whether a cloud for this stamp may be on its way."""
        has_one = any(abs(stamp_of(x) - stamp) <= _STALE * NANOSECONDS for x in self._clouds)
        return not has_one and bool(self._node.count_publishers(self.topic))

    def at(self, stamp: int, to_level: Any) -> tuple[Any, float]:
        """3xN points, moved from `ground_frame` by `to_level`, and the height of their frame."""
        if not self._clouds:
            raise InputError(f"no cloud has come on {self.topic}; check cloud_topic")
        cloud = min(reversed(self._clouds), key=lambda each: abs(stamp_of(each) - stamp))
        if (skew := abs(stamp_of(cloud) - stamp) / NANOSECONDS) > _STALE:
            raise InputError(
                f"the cloud on {self.topic} is stale, {skew:.1f} s from the mask; check that its "
                "sensor runs and shares the camera's clock"
            )
        try:
            points = coordinates(cloud)
        except InputError as error:
            raise InputError(f"the cloud on {self.topic} is unreadable: {error}") from error
        if np.isnan(points[0]).all():
            raise InputError(f"the cloud on {self.topic} has no points; check its sensor")
        pose = self._pose.between(cloud.header.frame_id, self._ground_frame, stamp_of(cloud))

        def mount(moving_frame: str) -> Any:
            link = self._tf.between(self._ground_frame, moving_frame or self._ground_frame, stamp)
            if link is None:
                raise InputError(
                    f"tf does not connect {self._ground_frame!r} to the odometry's "
                    f"{moving_frame!r}; publish that transform"
                )
            return link @ pose

        motion = self.motion.until(stamp, self.motion.sweep(cloud, points), mount)
        return motion.apply(to_level @ pose, points), float((to_level @ pose)[2, 3])

    def _add(self, cloud: PointCloud2) -> None:
        self._clouds.append(cloud)
        self._on_cloud()
