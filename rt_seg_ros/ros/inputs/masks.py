"""One camera's masks, each with the calibration that holds for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.calibration import Calibration, CalibrationHistory
from rt_seg_ros.geometry.camera import Camera, camera_for
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.cameras import LensParameters, camera_topic
from rt_seg_ros.ros.inputs.mask_source import MaskSource
from rt_seg_ros.ros.subscription import MatchingSubscription


class BlindError(InputError):
    """The mask labels nothing."""


class Sight(NamedTuple):
    mask: Mask
    camera: Camera
    frame: str  # the optical one
    rows: int  # all but those of 255 at the bottom, which is how `crop_bottom` leaves out a bonnet


class MaskFeed:
    def __init__(
        self,
        node: Node,
        receive: Callable[[Image], None],
        lens: LensParameters,
        *,
        camera: str = "",
        on_lost: Callable[[int], None],
    ) -> None:
        self._calibrations, self._lens = CalibrationHistory(), lens
        infos, masks = (
            camera_topic(camera, topic) for topic in ("camera/camera_info", "segmentation/mask")
        )
        self._infos = MatchingSubscription(
            node, CameraInfo, infos, self._calibrations.add, depth=5, may_be_latched=True
        )
        self._masks = MatchingSubscription(node, Image, masks, receive, depth=5, on_lost=on_lost)
        self.topic = self._masks.topic
        self.source = MaskSource(node, self.topic)

    def sight(self, message: Image) -> Sight:
        try:
            mask = decode_mask(message)
        except InputError as error:
            raise InputError(f"the image on {self.topic} is no mask: {error}") from error
        calibration = self._calibration(stamp_of(message), Size.of(mask))
        camera = camera_for(calibration, Size.of(mask), self._lens.rectified)
        frame = calibration.frame or message.header.frame_id
        return Sight(mask, camera, frame, _labelled_rows(mask))

    def _calibration(self, stamp: int, size: Size) -> Calibration:
        calibration = self._calibrations.at(stamp)
        # The driver of an uncalibrated camera publishes zeros.
        if self._lens.field_of_view and not (calibration and any(calibration.k + calibration.p)):
            return Calibration.ideal(size, self._lens.field_of_view)
        if calibration is None:
            raise InputError(
                f"no CameraInfo has come on {self._infos.topic}; set camera_info_topic, or "
                "field_of_view for a camera that has none"
            )
        return calibration


def _labelled_rows(mask: Any) -> int:
    if mask[-1].min() < UNLABELLED:
        return len(mask)
    (rows,) = (mask.min(1) < UNLABELLED).nonzero()
    if not len(rows):
        raise BlindError("the mask is all 255, so the camera is blind; check its picture")
    return int(rows[-1]) + 1
