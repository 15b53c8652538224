"""Image files."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.images import jpeg
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.images.pixels import Jpeg

PNG_START = b"\x89PNG\r\n\x1a\n"
AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_TIFF_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_EXIF_MARKS = b"Exif\0\0", b"eXIf", b"EXIF"  # in JPEG, PNG and WebP
_ORIENTATION = 0x0112  # the EXIF tag


def decode(data: bytes, flags: int) -> Rgb | None:
    """As `cv2.imdecode`, but None for all that is not a whole image."""
    try:
        if not data or (data.startswith(jpeg.START) and jpeg.decode_jpeg(data) is None):
            return None
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:  # a header that claims too large a size
        return None


def decode_rgb(data: bytes, origin: object, depth: BitDepth | None = None) -> Rgb:
    """The picture in a file's bytes, upright. Without `depth`, the file alone shows its depth."""
    is_jpeg = data.startswith(jpeg.START)
    pixels = jpeg.decode_jpeg(data) if is_jpeg else decode(data, AS_STORED)
    if pixels is None:
        raise _unreadable(origin)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{origin} has {pixels.dtype} samples; save it with 8 or 16 bits")
    pixels = (depth or BitDepth()).to_8_bits(pixels)
    if not data.startswith(_TIFF_STARTS):  # which OpenCV turns, whatever it is told
        pixels = upright(pixels, exif_orientation(data))
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    return pixels if is_jpeg else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def as_a_camera_sends(data: bytes, rgb: Rgb, origin: object) -> Jpeg | None:
    """For a JPEG file whose picture is `rgb`, so that it gets the mask that its message would."""
    if not data.startswith(jpeg.START) or exif_orientation(data) != 1:
        return None
    size = jpeg.stated_size(data)
    return size and Jpeg(data, "rgb", size, str(_unreadable(origin)), {1: rgb})


def exif_orientation(data: bytes) -> int:
    """How a file's picture is stored: 1 is upright, and 5 to 8 swap its sides."""
    if not (data.startswith(_TIFF_STARTS) or any(mark in data for mark in _EXIF_MARKS)):
        return 1
    from PIL import Image

    try:
        stated = Image.open(io.BytesIO(data)).getexif().get(_ORIENTATION)
    except Exception:  # viewers, too, show such a photo as it is stored
        return 1
    return int(stated) if stated in range(1, 9) else 1


def upright(stored: Any, orientation: int) -> Any:
    """A photo, or a label that is laid out as that photo is stored, as a viewer shows it."""
    turned = stored.swapaxes(0, 1) if orientation > 4 else stored
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(turned[::down, ::across])


def read_rgb(path: Path, depth: BitDepth | None = None) -> Rgb:
    return decode_rgb(path.read_bytes(), path, depth)


def read_mask(path: Path) -> Mask:
    mask = decode(path.read_bytes(), cv2.IMREAD_UNCHANGED)
    if mask is None:
        raise _unreadable(path)
    if mask.ndim != 2 or mask.max() > 255:
        raise InputError(f"{path} holds colours or values over 255; save class ids as a grey PNG")
    return mask.astype(np.uint8, copy=False)


def encode_mask(mask: Mask, comment: bytes = b"") -> bytes:
    """A grey PNG. Long runs of one class need no filter, and ISA-L packs them much faster."""
    from isal import isal_zlib  # the node needs none

    def chunk(kind: bytes, body: bytes) -> bytes:
        checked = kind + body
        return struct.pack(">I", len(body)) + checked + struct.pack(">I", zlib.crc32(checked))

    rows = cv2.copyMakeBorder(mask, 0, 0, 1, 0, cv2.BORDER_CONSTANT)  # each starts with filter 0
    return (
        PNG_START
        + chunk(b"IHDR", struct.pack(">2I5B", *mask.shape[::-1], 8, 0, 0, 0, 0))
        + (chunk(b"tEXt", b"Comment\0" + comment) if comment else b"")
        + chunk(b"IDAT", isal_zlib.compress(rows, 1))
        + chunk(b"IEND", b"")
    )


def write_image(path: Path, image: Rgb) -> None:
    """Write an RGB picture or a mask, in the format that the suffix names."""
    if image.ndim == 2 and image.dtype == np.uint8 and path.suffix == ".png":
        write_file(path, encode_mask(image))
    else:
        bgr = image[..., ::-1] if image.ndim == 3 else image
        write_file(path, cv2.imencode(path.suffix, bgr)[1].tobytes())


def _unreadable(origin: object) -> InputError:
    return InputError(
        f"{origin} is damaged, no image, or over {MAX_FRAME_SIDE} pixels a side; "
        "replace or remove it"
    )
