"""Tells a whole JPEG from one with a hole, which libjpeg fills in with no more than a warning.

OpenCV hides that warning, and simplejpeg gives it.
"""

import logging
import re
from functools import cache
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.optional import importing_optional

START, END = b"\xff\xd8", b"\xff\xd9"
_METADATA = {bytes([0xFF, marker]) for marker in (*range(0xE0, 0xF0), 0xFE)}
_HARMLESS = re.compile("JFIF revision|SOS parameters|Adobe color|ICC marker|subsampling")
_SPARE = re.compile(r"(\d+) extraneous bytes before marker")
_SPARE_BYTES = 32  # healthy webcams leave a few; more are what a damaged scan did not use
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_SCAN, _TABLE = b"\xff\xda", b"\xff\xc4"
_STANDARD_TABLE = bytes([0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125])  # its code lengths
_FILLER = 128  # libjpeg's grey for what it has no data for

log = logging.getLogger(__name__)


def decode_jpeg(data: bytes) -> Rgb | None:
    """RGB, or one plane if it is grey, as stored. None unless every pixel comes from `data`."""
    start = _after_metadata(data)
    scan = data.find(_SCAN, start)
    if scan < 0 or (end := data.find(END, scan)) < 0:
        return None
    is_padded = data.endswith(bytes(_SPARE_BYTES), scan, end)
    if _STANDARD_TABLE in data[start:scan] or _TABLE not in data[start:scan]:
        # With these codes no picture gives a long run of zeros: it is padding, or lost data.
        if is_padded:
            return _without_padding(data[:end])
        if data.find(bytes(256), scan, end) >= 0:
            return None
    if library := _simplejpeg():
        try:
            return _strictly(library, data)
        except ValueError as warning:
            if is_padded:
                return _without_padding(data[:end])
            if not _is_harmless(str(warning), data[scan:end]):
                return None
    return _leniently(data[:end], start)


def with_comment(data: bytes, comment: bytes) -> bytes:
    at = _after_metadata(data)
    return data[:at] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2, "big") + comment + data[at:]


def _without_padding(body: bytes) -> Rgb | None:
    return decode_jpeg(body.rstrip(b"\0") + bytes(2) + END)  # its own last bytes may be zero


def _is_harmless(warning: str, scans: bytes) -> bool:
    if spare := _SPARE.search(warning):
        is_in_header = not re.search("0xd[0-79]$", warning) and _SCAN not in scans[2:]
        return int(spare[1]) <= _SPARE_BYTES or is_in_header
    return bool(_HARMLESS.search(warning))


def _strictly(library: Any, data: bytes) -> Rgb | None:
    height, width, colours, _ = library.decode_jpeg_header(data)
    if max(height, width) > MAX_FRAME_SIDE:
        return None
    if colours == "Gray":
        return library.decode_jpeg(data, "gray")[..., 0]
    if colours in ("CMYK", "YCCK"):  # OpenCV knows Adobe's inverted inks
        library.decode_jpeg(data, "cmyk")
        return _with_opencv(data)
    return library.decode_jpeg(data, "rgb")


def _leniently(body: bytes, start: int) -> Rgb | None:
    """libjpeg gives only its first warning, so after a harmless one, look for a hole's traces."""
    restarts: list[bytes] = []
    for scan in body[start:].split(_SCAN)[1:]:
        restarts = _RESTART.findall(scan)
        if any(marker[0] % 8 != number % 8 for number, marker in enumerate(restarts)):
            return None
    pixels = _with_opencv(body + END)
    if pixels is not None and (pixels[-1, -1] == _FILLER).all():
        # A picture that really ends in that grey does not change when it is given more data.
        more = bytes(1024) + bytes([0xFF, 0xD0 + len(restarts) % 8]) + bytes(1024)
        fed_more = _with_opencv(body + more + END)
        return pixels if fed_more is not None and np.array_equal(pixels, fed_more) else None
    return pixels


def _with_opencv(data: bytes) -> Rgb | None:
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:  # a header that claims too large a size
        return None
    if pixels is None or pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _after_metadata(data: bytes) -> int:
    """Metadata may hold a whole thumbnail."""
    position = len(START)
    while data[position : position + 2] in _METADATA:
        position += 2 + int.from_bytes(data[position + 2 : position + 4], "big")
    return position


@cache
def _simplejpeg() -> Any:
    try:
        with importing_optional():
            import simplejpeg
    except ImportError as error:
        log.warning("Some damaged JPEGs will go unnoticed (%s); pip install simplejpeg", error)
        return None
    return simplejpeg
