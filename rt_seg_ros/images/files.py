"""Image files."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_METADATA = {bytes([0xFF, marker]) for marker in range(0xE0, 0xF0)}


def decode(data: bytes, flags: int) -> Rgb | None:
    """As `cv2.imdecode`, but None for all that is not a whole image."""
    if not data or _is_cut_off_jpeg(data):
        return None
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:  # a header that claims too large a size
        return None


def _is_cut_off_jpeg(data: bytes) -> bool:
    """OpenCV 4.5 makes up the missing rows."""
    if not data.startswith(_JPEG_START):
        return False
    position = len(_JPEG_START)
    while data[position : position + 2] in _JPEG_METADATA:  # may hold a whole thumbnail
        position += 2 + int.from_bytes(data[position + 2 : position + 4], "big")
    return data.rfind(_JPEG_END, position) < 0


def _read(path: Path, flags: int) -> Rgb:
    image = decode(path.read_bytes(), flags)
    if image is None:
        raise InputError(
            f"{path} is damaged, no image, or over {MAX_FRAME_SIDE} pixels a side; "
            "replace or remove it"
        )
    return image


def read_rgb(path: Path) -> Rgb:
    return cv2.cvtColor(_read(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_mask(path: Path) -> Mask:
    mask = _read(path, cv2.IMREAD_UNCHANGED)
    if mask.ndim != 2 or mask.max() > 255:
        raise InputError(f"{path} holds colours or values over 255; save class ids as a grey PNG")
    return mask.astype(np.uint8)


def encode_jpeg(rgb: Rgb, *, quality: int) -> Any:
    """The file's bytes, as an array."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def write_image(path: Path, image: Rgb) -> None:
    """Write an RGB picture or a mask, in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _, data = cv2.imencode(path.suffix, image[..., ::-1] if image.ndim == 3 else image)
    path.write_bytes(data.tobytes())
