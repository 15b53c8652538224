"""Arrays as Image messages."""

from array import array

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rt_seg_ros.arrays import Rgb


def image_message(pixels: Rgb, header: Header) -> Image:
    """rgb8 or mono8, without row padding."""
    height, width = pixels.shape[:2]
    data = array("B")  # rclpy checks any other type byte by byte, for half a second a frame
    data.frombytes(np.ascontiguousarray(pixels).reshape(-1).data)
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="rgb8" if pixels.ndim == 3 else "mono8",
        step=pixels.size // height,
        data=data,
    )
