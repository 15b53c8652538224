"""The pixels of camera messages. Any object with the fields of sensor_msgs' types will do.

cv_bridge is not used: it misreads some padded rows, and its binaries are tied to one numpy.
"""

from typing import Any

import cv2
import numpy as np

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.errors import InputError
from rt_seg_ros.images.files import decode

# Channels, and the conversion to RGB.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
}


def decode_image(message: Any) -> Rgb:
    """The frame of an Image. It may share memory with the message."""
    _check_encoding(message.encoding)
    channels, conversion = _ENCODINGS[message.encoding]
    width, height, step = message.width, message.height, message.step
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < width * channels <= step or not 0 < step * height == data.size:
        raise InputError(
            f"a {width}x{height} {message.encoding} image with step {step} cannot have "
            f"{data.size} bytes; check the camera driver"
        )
    pixels = data.reshape(height, step)[:, : width * channels].reshape(height, width, channels)
    pixels = np.ascontiguousarray(pixels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed(message: Any) -> Rgb:
    """The frame of a CompressedImage, whose payload is BGR or grey whatever it was before."""
    original, separator, _ = message.format.partition(";")
    if separator:
        _check_encoding(original.strip())  # a Bayer mosaic or a depth map would decode too
    bgr = decode(bytes(message.data), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if bgr is None:
        raise InputError(
            f"its {message.format!r} data is no whole JPEG or PNG; check the camera driver"
        )
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _check_encoding(encoding: str) -> None:
    if encoding not in _ENCODINGS:
        raise InputError(
            f"its encoding is {encoding!r}; set the camera to one of {', '.join(_ENCODINGS)}"
        )
