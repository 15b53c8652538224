"""One camera's masks, each with the calibration that holds for it."""

from collections.abc import Callable
from typing import NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.calibration import CalibrationHistory
from rt_seg_ros.geometry.camera import Camera, camera_for
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.cameras import camera_topic
from rt_seg_ros.ros.subscription import MatchingSubscription


class Sight(NamedTuple):
    mask: Mask
    camera: Camera
    frame: str  # the optical one


class MaskFeed:
    def __init__(
        self,
        node: Node,
        receive: Callable[[Image], None],
        *,
        camera: str = "",
        rectified: bool,
        on_lost: Callable[[int], None],
    ) -> None:
        self._calibrations, self._rectified = CalibrationHistory(), rectified
        infos, masks = (
            camera_topic(camera, topic) for topic in ("camera/camera_info", "segmentation/mask")
        )
        self._infos = MatchingSubscription(node, CameraInfo, infos, self._calibrations.add, depth=5)
        self._masks = MatchingSubscription(node, Image, masks, receive, depth=5, on_lost=on_lost)
        self.topic = self._masks.topic

    def sight(self, message: Image) -> Sight:
        try:
            mask = decode_mask(message)
        except InputError as error:
            raise InputError(f"the image on {self.topic} is no mask: {error}") from error
        calibration = self._calibrations.at(stamp_of(message))
        if calibration is None:
            raise InputError(
                f"no CameraInfo has come on {self._infos.topic}; set camera_info_topic"
            )
        camera = camera_for(calibration, Size.of(mask), self._rectified)
        return Sight(mask, camera, calibration.frame or message.header.frame_id)
