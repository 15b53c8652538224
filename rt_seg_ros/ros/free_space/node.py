"""Publishes how far the drivable ground reaches. Whatever it cannot see is unknown."""

import logging
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.grid import Grid
from rt_seg_ros.geometry.ground import GroundView, Reach, labelled_rows
from rt_seg_ros.ros.declaring import check_given_parameters, declare
from rt_seg_ros.ros.free_space.messages import grid_message, scan_message
from rt_seg_ros.ros.free_space.parameters import FreeSpaceParameters
from rt_seg_ros.ros.levels import Level, Status
from rt_seg_ros.ros.mask_feed import MaskFeed
from rt_seg_ros.ros.session import log_through, steady_timer
from rt_seg_ros.ros.status import StatusPublisher
from rt_seg_ros.ros.tf import Pose, Tf
from rt_seg_ros.ros.troubles import SILENCE_ALLOWED, Troubles

try:
    with importing_optional():
        from vision_msgs.msg import LabelInfo
except ImportError:
    LabelInfo = None

log = logging.getLogger(__name__)


class FreeSpaceNode(Node):
    """For a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__("free_space")
        log_through(self)

    def start(self) -> None:
        self._settings = settings = declare(self, FreeSpaceParameters())
        check_given_parameters(self)
        self._id_of = {each.name: each.id for each in CITYSCAPES}
        settings.drivable_ids(self._id_of)  # a misspelt class stops the start
        self._pose = Pose(Tf(self), "camera_pose", settings.camera_pose)
        self._grid = Grid(settings.max_range, settings.resolution)
        self._view: GroundView | None = None
        self._view_is_for: tuple[Any, ...] = ()
        self._troubles = Troubles(log)
        self._counts = dict.fromkeys(("masks_received", "masks_rejected", "masks_lost"), 0)
        self._scans = self.create_publisher(LaserScan, "segmentation/scan", 5)
        self._grids = self.create_publisher(OccupancyGrid, "segmentation/grid", 5)
        self._feed = MaskFeed(
            self, self._on_mask, rectified=settings.rectified, on_lost=self._on_lost
        )
        if LabelInfo:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            topic = f"{self._feed.topic.rpartition('/')[0]}/label_info"
            self.create_subscription(LabelInfo, topic, self._on_classes, latched)
        self._silence = steady_timer(self, SILENCE_ALLOWED, self._on_silence)
        StatusPublisher(self, self._report)
        log.info("Waiting for masks on %s", self._feed.topic)

    def _on_mask(self, message: Image) -> None:
        self._counts["masks_received"] += 1
        self._troubles.end("silence")
        try:
            reach = self._reach(message)
            self._troubles.end("mask")
        except RtSegError as error:
            self._counts["masks_rejected"] += 1
            self._troubles.note("mask", Level.ERROR, f"The ground is unknown: {error}")
            reach = Reach.unknown()
        self._publish(reach, message.header.stamp)
        self._silence.reset()

    def _on_silence(self) -> None:
        cause = f"no mask on {self._feed.topic} for a second; check the segmentation node"
        self._troubles.note("silence", Level.ERROR, f"The ground is unknown: {cause}")
        self._publish(Reach.unknown(), self.get_clock().now().to_msg())

    def _on_lost(self, count: int) -> None:
        self._counts["masks_lost"] += count

    def _on_classes(self, table: Any) -> None:
        self._id_of = {each.class_name: each.class_id for each in table.class_map}

    def _reach(self, message: Image) -> Reach:
        settings, sight = self._settings, self._feed.sight(message)
        pose = self._pose.between(sight.frame, settings.ground_frame, stamp_of(message))
        rows = labelled_rows(sight.mask)
        view_is_for = sight.camera, pose.tobytes(), rows
        if not self._view or view_is_for != self._view_is_for:
            height, max_range, is_first = settings.ground_height, settings.max_range, not self._view
            self._view = GroundView(
                sight.camera, pose, height=height, max_range=max_range, rows=rows
            )
            self._view_is_for = view_is_for
            if is_first:
                _describe(self._view, max_range)
        return self._view.reach(sight.mask, settings.drivable_ids(self._id_of))

    def _publish(self, reach: Reach, stamp: Any) -> None:
        settings = self._settings
        header = Header(stamp=stamp, frame_id=settings.ground_frame.lstrip("/"))
        self._scans.publish(scan_message(header, reach, self._view, settings.max_range))
        if self._grids.get_subscription_count():
            self._grids.publish(grid_message(header, reach, self._grid, settings.ground_height))

    def _report(self) -> list[Status]:
        values: dict[str, object] = dict(self._counts)
        if self._view:
            values["range_min"] = f"{self._view.nearest:.2f}"
            values["raytrace_min_range"] = f"{self._view.all_in_view_from:.2f}"
        return [self._troubles.status(self._feed.topic, values)]


def _describe(view: GroundView, max_range: float) -> None:
    log.info(
        "The ground is in view from %.2f m, and on every ray from %.2f m: "
        "use the latter as a costmap's raytrace_min_range",
        view.nearest,
        view.all_in_view_from,
    )
    if view.farthest < max_range - 0.001:
        log.warning(
            "The view ends at %.1f m, so open ground is NaN in the scan; lower max_range",
            view.farthest,
        )
