"""Stands in for a camera driver and for a viewer."""

from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.ros.messages import image_message, jpeg_message, message_type

_CONVERSIONS = {"bgr8": cv2.COLOR_RGB2BGR, "bgra8": cv2.COLOR_RGB2BGRA, "mono8": cv2.COLOR_RGB2GRAY}


def camera_message(rgb: Rgb, encoding: str) -> Any:
    """In rgb8, bgr8, bgra8, mono8, yuyv, bayer_rggb8 or jpeg."""
    header, pixels = Header(frame_id="camera"), rgb
    if encoding == "jpeg":
        return jpeg_message([rgb], header)
    if encoding == "bayer_rggb8":
        channels = np.add.outer(np.arange(rgb.shape[0]) % 2, np.arange(rgb.shape[1]) % 2)
        pixels = np.take_along_axis(rgb, channels[..., None], 2)[..., 0]
    elif encoding == "yuyv":
        planes = (
            cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb) * np.array([219, 224, 224], "f") / 255 + 16.5
        )
        is_odd = np.arange(rgb.shape[1]) % 2
        chroma = np.where(is_odd, planes[..., 1], planes[..., 2])
        pixels = np.dstack([planes[..., 0], chroma]).astype(np.uint8)
    elif encoding != "rgb8":
        pixels = cv2.cvtColor(rgb, _CONVERSIONS[encoding])
    message = image_message(pixels, header)
    message.encoding = encoding
    return message


def ignore_messages(node: Node, topic: str) -> Any:
    """A subscription, so that the topic is drawn and sent."""
    return node.create_subscription(message_type(topic), topic, lambda _: None, 1, raw=True)
