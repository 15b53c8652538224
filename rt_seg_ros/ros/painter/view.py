"""One of the cameras that paint a cloud."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import USUAL_NAMES
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.motion import Motion
from rt_seg_ros.geometry.painting import labels_from
from rt_seg_ros.geometry.pairing import Match
from rt_seg_ros.ros.inputs.masks import MaskFeed
from rt_seg_ros.ros.inputs.tf import Pose, Tf
from rt_seg_ros.ros.levels import Level
from rt_seg_ros.ros.painter.parameters import ViewParameters
from rt_seg_ros.ros.troubles import Troubles

_STOPPED = 2.0  # seconds without a mask
_OTHER_CLOCK = 5.0  # seconds between stamps, which no delay explains


class View:
    def __init__(
        self,
        node: Node,
        name: str,
        settings: ViewParameters,
        tf: Tf,
        troubles: Troubles,
        receive: Callable[[Image], None],
    ) -> None:
        self.name, self.masks_lost, self._troubles, self._receive = name, 0, troubles, receive
        self._pose = Pose(tf, f"{name}.lidar_to_camera".lstrip("."), settings.lidar_to_camera)
        self._last_arrival: float | None = None
        self._feed = MaskFeed(node, self._on_mask, settings, camera=name, on_lost=self._on_lost)
        self.names = USUAL_NAMES

    def labels(
        self, mask: Image, points: Any, lidar_frame: str, motion: Motion, *, occlusion: bool
    ) -> Mask:
        sight = self._feed.sight(mask)
        to_optical = self._pose.between(lidar_frame, sight.frame, stamp_of(mask))
        with suppress(InputError):  # labels are ids, which need no table
            self.names = self._feed.source.names()
        return labels_from(
            sight.camera,
            sight.mask,
            points,
            to_optical,
            motion,
            occlusion=occlusion,
            names=self.names,
        )

    def pass_on_doubts(self) -> None:
        self._troubles.pass_on(f"{self.name} doubts", self._feed.topic, self._feed.source.doubts)

    def why_no_mask(self, cloud: PointCloud2, match: Match) -> str:
        topic = self._feed.topic
        if self._last_arrival is None:
            return f"no mask has come on {topic}; start the segmentation node, or set mask_topic"
        if not stamp_of(cloud):
            return "its stamp is zero; have the lidar's driver stamp its clouds"
        if self._troubles.has(f"{self.name} masks"):
            return f"masks on {topic} are being lost, so none is within max_skew of it"
        silence = time.monotonic() - self._last_arrival
        if match.lead is None or (silence > _STOPPED and not match.is_between):
            return f"no mask has come on {topic} for {silence:.1f} s; check the segmentation node"
        nearest = f"the nearest mask on {topic} is {abs(match.lead):.2f} s from it, over max_skew"
        if match.is_between:
            return f"{nearest}; the masks are too far apart, so segment faster or raise max_skew"
        if abs(match.lead) > _OTHER_CLOCK:
            return f"{nearest}; check that the camera shares the lidar's clock"
        if match.lead < 0:
            return f"{nearest}; its own did not come within max_wait, so raise that"
        return f"{nearest}; it came too late or before the first mask, or the two clocks differ"

    def _on_mask(self, mask: Image) -> None:
        self._last_arrival = time.monotonic()
        self._receive(mask)

    def _on_lost(self, count: int) -> None:
        self.masks_lost += count
        self._troubles.note(f"{self.name} masks", Level.WARN, lost("Masks", self._feed.topic))


def lost(what: str, topic: str) -> str:
    return (
        f"{what} on {topic} are lost before they reach the painter: the machine is overloaded, "
        "or DDS drops large messages (docs/troubleshooting.md)"
    )
