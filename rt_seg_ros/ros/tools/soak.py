"""Drives the real node with good and faulty frames, and watches its memory."""

import time
from array import array
from collections.abc import Iterator
from itertools import cycle

import cv2
from sensor_msgs.msg import Image

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.ros.messages import frame_message, with_data
from rt_seg_ros.ros.tools.client import NodeClient
from rt_seg_ros.sources.footage import Frame
from rt_seg_ros.sources.rendered import RenderedDrive

_FAULT_EVERY = 10
_FAULTS: tuple[dict[str, object], ...] = (
    {"data": array("B")},
    {"data": array("B", bytes(99))},
    {"step": 1},
    {"encoding": "16UC1"},
    {"encoding": "nonsense"},
    {"width": 50_000, "height": 50_000},
)
_CONVERSIONS = {"bgr8": cv2.COLOR_RGB2BGR, "bgra8": cv2.COLOR_RGB2BGRA, "mono8": cv2.COLOR_RGB2GRAY}


def soak(node: NodeClient, frames: int, camera_size: Size) -> Iterator[float]:
    """The node's resident MiB after each answered frame. Size and encoding keep changing."""
    drive = RenderedDrive()
    sizes = camera_size, Size(camera_size.width + 1, camera_size.height + 1)
    pictures = cycle([cv2.resize(drive.frame(9 * n), sizes[n % 2]) for n in range(8)])
    encodings, faults = cycle(_CONVERSIONS), cycle(_FAULTS)

    def message(stamp: int) -> Image:
        rgb, encoding = next(pictures), next(encodings)
        image, pixels = (
            frame_message(Frame("", rgb, stamp, 0)),
            cv2.cvtColor(rgb, _CONVERSIONS[encoding]),
        )
        image.encoding, image.step = encoding, pixels[0].size
        return with_data(image, pixels)

    for index in range(frames):
        if index % _FAULT_EVERY == 0:
            faulty = message(2 * index + 1)
            for field, value in next(faults).items():
                setattr(faulty, field, value)
            node.camera.publish(faulty)
            time.sleep(0.002)  # or the next frame would replace it unread
        node.ask(message(2 * index + 2))
        yield node.resident_mebibytes()
