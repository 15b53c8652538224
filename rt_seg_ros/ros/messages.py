"""Arrays as Image messages."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.images.jpeg import encode_strips
from rt_seg_ros.images.messages import image_layout
from rt_seg_ros.sources.footage import Frame


def with_data(message: Any, values: Any) -> Any:
    """Fills `data` with one copy. A message's constructor would make another, slow one."""
    data = array("B")  # rclpy checks any other type byte by byte, for half a second a frame
    data.frombytes(np.ascontiguousarray(values).reshape(-1).data)
    message.data = data
    return message


def image_message(pixels: Rgb, header: Header) -> Image:
    return with_data(Image(header=header, **image_layout(pixels)), pixels)


def jpeg_message(strips: Iterable[Rgb], header: Header) -> CompressedImage:
    jpeg = np.frombuffer(encode_strips(strips, quality=80), np.uint8)
    return with_data(CompressedImage(header=header, format="rgb8; jpeg compressed bgr8"), jpeg)


def frame_message(frame: Frame) -> Image:
    header = Header(frame_id=frame.frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(frame.stamp, NANOSECONDS)
    return image_message(frame.rgb, header)


def message_type(topic: str) -> type:
    return CompressedImage if topic.endswith("/compressed") else Image
