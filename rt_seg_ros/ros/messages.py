"""Arrays as Image messages."""

from array import array

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.images.messages import image_layout
from rt_seg_ros.sources.footage import NANOSECONDS, Frame


def image_message(pixels: Rgb, header: Header) -> Image:
    data = array("B")  # rclpy checks any other type byte by byte, for half a second a frame
    data.frombytes(np.ascontiguousarray(pixels).reshape(-1).data)
    return Image(header=header, data=data, **image_layout(pixels))


def frame_message(frame: Frame) -> Image:
    header = Header(frame_id=frame.frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(frame.stamp, NANOSECONDS)
    return image_message(frame.rgb, header)
