"""Image files."""

from pathlib import Path

import cv2
import numpy as np

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.errors import InputError


def read_image(path: Path, flags: int) -> Rgb:
    # Unlike imread, imdecode refuses a cut-off JPEG instead of padding it with grey.
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise InputError(f"{path} is damaged or not an image; replace or remove it")
    return image


def read_rgb(path: Path) -> Rgb:
    return cv2.cvtColor(read_image(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def write_image(path: Path, image: Rgb) -> None:
    """Write an RGB picture or a mask, in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _, data = cv2.imencode(path.suffix, image[..., ::-1] if image.ndim == 3 else image)
    path.write_bytes(data.tobytes())
