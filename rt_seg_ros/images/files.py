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

PNG_START = b"\x89PNG\r\n\x1a\n"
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
    if data.startswith(jpeg.START) and _is_upright(data):
        pixels, to_rgb = jpeg.decode_jpeg(data), None
    else:
        pixels, to_rgb = decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH), cv2.COLOR_BGR2RGB
    if pixels is None:
        raise _unreadable(origin)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{origin} has {pixels.dtype} samples; save it with 8 or 16 bits")
    pixels = (depth or BitDepth()).to_8_bits(pixels)
    conversion = cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else to_rgb
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def read_rgb(path: Path, depth: BitDepth | None = None) -> Rgb:
    return decode_rgb(path.read_bytes(), path, depth)


def read_mask(path: Path) -> Mask:
    mask = decode(path.read_bytes(), cv2.IMREAD_UNCHANGED)
    if mask is None:
        raise _unreadable(path)
    if mask.ndim != 2 or mask.max() > 255:
        raise InputError(f"{path} holds colours or values over 255; save class ids as a grey PNG")
    return mask.astype(np.uint8, copy=False)


def encode_jpeg(rgb: Rgb, *, quality: int) -> Any:
    """The file's bytes, as an array."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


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


def _is_upright(data: bytes) -> bool:
    if b"Exif\0\0" not in data:
        return True
    from PIL import Image

    try:
        return Image.open(io.BytesIO(data)).getexif().get(_ORIENTATION, 1) == 1
    except Exception:  # whatever is wrong with it, OpenCV will judge
        return False


def _unreadable(origin: object) -> InputError:
    return InputError(
        f"{origin} is damaged, no image, or over {MAX_FRAME_SIDE} pixels a side; "
        "replace or remove it"
    )
