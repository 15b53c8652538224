"""Publishes how far the drivable ground reaches. Whatever it cannot see is unknown."""

import logging
from array import array
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from rt_seg_ros.core.errors import InputError, RtSegError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.geometry.grid import Grid
from rt_seg_ros.geometry.ground import GroundView
from rt_seg_ros.geometry.obstacles import Survey, survey
from rt_seg_ros.geometry.rays import ANGLES, RAY_ANGLE, Reach
from rt_seg_ros.ros.declaring import check_given_parameters, declare
from rt_seg_ros.ros.free_space.cloud import CloudFeed
from rt_seg_ros.ros.free_space.parameters import FreeSpaceParameters, is_usual
from rt_seg_ros.ros.inputs.masks import MaskFeed, Sight
from rt_seg_ros.ros.inputs.tf import Pose, Tf
from rt_seg_ros.ros.levels import STUCK, UNSURE, Level, Status
from rt_seg_ros.ros.session import log_through, steady_timer
from rt_seg_ros.ros.status import StatusPublisher
from rt_seg_ros.ros.troubles import SILENCE_ALLOWED, Troubles

_CLOUD_WAIT = 0.1  # seconds that a mask waits, if there is no fresh cloud yet
_FAR_FROM_THE_CLOCK = 2.0  # seconds
_CLASSES_NAMED = 8

log = logging.getLogger(__name__)


class FreeSpaceNode(Node):
    """For a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__("free_space")
        log_through(self)

    def start(self) -> None:
        self._settings = settings = declare(self, FreeSpaceParameters())
        check_given_parameters(self)
        tf, self._troubles = Tf(self), Troubles(log)
        self._pose = Pose(tf, "camera_pose", settings.camera_pose)
        self._to_level = np.eye(4)  # to the frame in which the ground is z = 0
        self._to_level[2, 3] = -settings.ground_height
        self._limits = settings.limits()
        self._grid = Grid(settings.max_range, settings.resolution)
        self._view: GroundView | None = None
        self._view_is_for: tuple[Any, ...] = ()
        self._names: dict[int, str] = {}
        self._waiting: Image | None = None
        self._counts = dict.fromkeys(("masks_received", "masks_rejected", "masks_lost"), 0)
        self._ground = "unknown"
        self._scans = self.create_publisher(LaserScan, "segmentation/scan", 5)
        self._grids = self.create_publisher(OccupancyGrid, "segmentation/grid", 5)
        self._clouds = CloudFeed(self, settings, tf, self._troubles, self._on_cloud)
        self._feed = MaskFeed(self, self._on_mask, settings, on_lost=self._on_lost)
        self._silence = steady_timer(self, SILENCE_ALLOWED, self._on_silence)
        self._patience = steady_timer(self, _CLOUD_WAIT, self._answer_waiting)
        StatusPublisher(self, self._report)
        log.info("Waiting for masks on %s", self._feed.topic)

    def _on_mask(self, message: Image) -> None:
        self._counts["masks_received"] += 1
        self._troubles.end("silence")
        self._answer_waiting()
        self._waiting = message
        if self._clouds.is_awaited(stamp_of(message)):
            self._patience.reset()
        else:
            self._answer_waiting()
        self._silence.reset()

    def _on_cloud(self) -> None:
        if self._waiting and not self._clouds.is_awaited(stamp_of(self._waiting)):
            self._answer_waiting()

    def _answer_waiting(self) -> None:
        self._patience.cancel()
        message, self._waiting = self._waiting, None
        if message is None:
            return
        self._check_clock(stamp_of(message))
        try:
            self._publish(self._reach(message), message.header.stamp)
            self._troubles.end("mask")
        except RtSegError as error:
            self._counts["masks_rejected"] += 1
            self._publish_unknown("mask", error, message.header.stamp)

    def _on_silence(self) -> None:
        cause = f"no mask on {self._feed.topic} for a second; check the segmentation node"
        self._publish_unknown("silence", cause, self.get_clock().now().to_msg())

    def _on_lost(self, count: int) -> None:
        self._counts["masks_lost"] += count

    def _reach(self, message: Image) -> Reach:
        sight, stamp = self._feed.sight(message), stamp_of(message)
        view, drivable = self._view_of(sight, stamp), self._drivable()
        self._check_doubts()
        return view.reach(sight.mask, drivable, self._survey(view, stamp))

    def _view_of(self, sight: Sight, stamp: int) -> GroundView:
        settings = self._settings
        pose = self._to_level @ self._pose.between(sight.frame, settings.ground_frame, stamp)
        view_is_for = sight.camera, pose.tobytes(), sight.rows
        if not self._view or view_is_for != self._view_is_for:
            view = GroundView(sight.camera, pose, self._limits, sight.rows)
            if not self._view:
                _describe(view)
            self._view, self._view_is_for = view, view_is_for
        return self._view

    def _drivable(self) -> list[int]:
        names = self._feed.source.names()
        drivable = self._settings.drivable_ids(names)
        if names != self._names:
            self._names = names
            new = [name for x, name in names.items() if x not in drivable and not is_usual(name)]
            if new:
                log.info(
                    "These classes end a ray: %s. If one lies on the ground, as lane markings do, "
                    "add it to drivable, which is now %s",
                    ", ".join(new[:_CLASSES_NAMED] + ["..."] * (len(new) > _CLASSES_NAMED)),
                    self._settings.drivable,
                )
        return drivable

    def _check_doubts(self) -> None:
        doubts = self._feed.source.doubts
        is_simulated = self.get_parameter("use_sim_time").value  # a world may stand still there
        for kind in (UNSURE,) if is_simulated else (STUCK, UNSURE):
            if kind in doubts:
                raise InputError(f"the segmentation node is {doubts[kind]}")

    def _check_clock(self, stamp: int) -> None:
        age = (self.get_clock().now().nanoseconds - stamp) / NANOSECONDS
        if abs(age) <= _FAR_FROM_THE_CLOCK:
            self._troubles.end("clock")
            return
        self._troubles.note(
            "clock",
            Level.WARN,
            f"The masks' stamps are {abs(age):.0f} s {'behind' if age > 0 else 'ahead of'} the "
            "clock; check the camera's, or play a bag with --clock and set use_sim_time",
        )

    def _survey(self, view: GroundView, stamp: int) -> Survey | None:
        self._ground = "camera alone"
        if not self._clouds.is_expected:
            return None
        try:
            points, height = self._clouds.at(stamp, self._to_level)
        except InputError as error:
            self._troubles.note("cloud", Level.WARN, f"The camera alone judges the ground: {error}")
            return None
        self._ground = "measured"
        # A cloud in a frame of the vehicle's does not say how high its sensor is.
        return survey(points, view.rays, self._limits, max(height, view.height))

    def _publish_unknown(self, kind: str, cause: object, stamp: Any) -> None:
        self._ground, view = "unknown", self._view
        self._troubles.note(kind, Level.ERROR, f"The ground is unknown: {cause}")
        ranges = (view.range_min, view.range_max) if view else (0.0, self._settings.max_range)
        self._publish(Reach.unknown(*ranges), stamp)

    def _publish(self, reach: Reach, stamp: Any) -> None:
        settings = self._settings
        header = Header(stamp=stamp, frame_id=settings.ground_frame.lstrip("/"))
        self._scans.publish(scan_message(header, reach, self._view))
        if self._grids.get_subscription_count():
            self._grids.publish(grid_message(header, reach, self._grid, settings.ground_height))

    def _report(self) -> list[Status]:
        values: dict[str, object] = {**self._counts, "ground": self._ground}
        if self._ground == "measured":
            values["motion"] = self._clouds.motion.state
        if self._view:
            values["range_min"] = f"{self._view.range_min:.2f}"
            values["range_max"] = f"{self._view.range_max:.2f}"
            values["raytrace_min_range"] = f"{self._view.all_in_view_from:.2f}"
        self._troubles.pass_on("doubts", self._feed.topic, self._feed.source.doubts)
        return [self._troubles.status(self._feed.topic, values)]


def _describe(view: GroundView) -> None:
    log.info(
        "The ground is in view on every ray from %.2f m, and the camera alone can prove it to "
        "%.2f m. Use the first as a costmap's raytrace_min_range, and keep its obstacle_max_range "
        "below the second",
        view.all_in_view_from,
        view.range_max,
    )
    if view.farthest < view.range_max:
        log.warning(
            "The view ends at %.1f m, so open ground is NaN in the scan; lower max_range",
            view.farthest,
        )


def scan_message(header: Header, reach: Reach, view: GroundView | None) -> LaserScan:
    """Without a view, it goes all the way round."""
    rays = view.scanned if view else slice(None)
    scan = LaserScan(
        header=header,
        angle_min=float(ANGLES[rays][0]),
        angle_max=float(ANGLES[rays][-1]),
        angle_increment=RAY_ANGLE,
        range_min=reach.range_min,
        range_max=reach.range_max,
    )
    scan.ranges = array("f", reach.ranges[rays].tobytes())
    return scan


def grid_message(header: Header, reach: Reach, grid: Grid, height: float) -> OccupancyGrid:
    message = OccupancyGrid(header=header)
    message.data = array("b", grid.cells(reach).tobytes())
    info, corner = message.info, message.info.origin.position
    info.map_load_time, info.resolution = header.stamp, grid.resolution
    info.width = info.height = grid.side
    corner.x, corner.y, corner.z = grid.corner, grid.corner, height
    return message
