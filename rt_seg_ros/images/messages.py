"""The pixels of camera messages. Any object with the fields of sensor_msgs' types will do.

cv_bridge is not used: it misreads some padded rows, and its binaries are tied to one numpy.
"""

from typing import Any

import cv2
import numpy as np

from rt_seg_ros.arrays import Mask, Rgb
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
    pixels = _pixels(message, channels)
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


def decode_mask(message: Any) -> Mask:
    """The class ids of an Image, or of a CompressedImage that lost nothing."""
    if hasattr(message, "format"):
        data = bytes(message.data)
        mask = decode(data, cv2.IMREAD_UNCHANGED) if data.startswith(b"\x89PNG") else None
        if mask is None or mask.ndim != 2 or mask.dtype != np.uint8:
            raise InputError("it is no 8-bit grey PNG; record class ids as mono8, or as such a PNG")
        return mask
    if message.encoding not in ("mono8", "8UC1"):
        raise InputError(f"its encoding is {message.encoding!r}; record class ids as mono8")
    return _pixels(message, channels=1)[..., 0]


def image_layout(pixels: Rgb) -> dict[str, Any]:
    """The fields of an Image that holds `pixels` as rgb8 or mono8, without row padding."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "mono8"
    return {"height": height, "width": width, "encoding": encoding, "step": pixels.size // height}


def _pixels(message: Any, channels: int) -> Rgb:
    width, height, step = message.width, message.height, message.step
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < width * channels <= step or not 0 < step * height == data.size:
        raise InputError(
            f"a {width}x{height} {message.encoding} image with step {step} cannot have "
            f"{data.size} bytes; check the camera driver"
        )
    pixels = data.reshape(height, step)[:, : width * channels].reshape(height, width, channels)
    return np.ascontiguousarray(pixels)


def _check_encoding(encoding: str) -> None:
    if encoding not in _ENCODINGS:
        raise InputError(
            f"its encoding is {encoding!r}; set the camera to one of {', '.join(_ENCODINGS)}"
        )
