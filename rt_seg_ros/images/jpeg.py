"""JPEG, decoded only if it is whole: libjpeg fills a hole in with no more than a warning.

OpenCV hides that warning, and simplejpeg gives it.
"""

import logging
import re
import struct
from collections.abc import Iterable
from functools import cache
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.sizes import Size

START, END = b"\xff\xd8", b"\xff\xd9"
_METADATA = {bytes([0xFF, marker]) for marker in (*range(0xE0, 0xF0), 0xFE)}
_HARMLESS = re.compile("JFIF revision|SOS parameters|Adobe color|ICC marker|subsampling")
_SPARE = re.compile(r"(\d+) extraneous bytes before marker")
_SPARE_BYTES = 32  # healthy webcams leave a few; more are what a damaged scan did not use
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_SCAN, _TABLE, _RESTART_INTERVAL = b"\xff\xda", b"\xff\xc4", b"\xff\xdd"
_FRAME_HEADERS = b"\xff\xc0", b"\xff\xc1", b"\xff\xc2"
_STANDARD_TABLE = bytes([0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125])  # its code lengths
_FILLER = 128  # libjpeg's grey for what it has no data for

log = logging.getLogger(__name__)


def decode_jpeg(data: bytes, divisor: int = 1) -> Rgb | None:
    """RGB, or one plane if it is grey, as stored. None unless every pixel comes from `data`.

    A `divisor` of 2, 4 or 8 shortens both sides, and the work.
    """
    start = _after_metadata(data)
    scan = data.find(_SCAN, start)
    if scan < 0 or (end := data.find(END, scan)) < 0:
        return None
    is_padded = data.endswith(bytes(_SPARE_BYTES), scan, end)
    if _STANDARD_TABLE in data[start:scan] or _TABLE not in data[start:scan]:
        # With these codes no picture gives a long run of zeros: it is padding, or lost data.
        if is_padded:
            return _without_padding(data[:end], divisor)
        if data.find(bytes(256), scan, end) >= 0:
            return None
    if library := _simplejpeg():
        try:
            return _strictly(library, data, divisor)
        except ValueError as warning:
            if is_padded:
                return _without_padding(data[:end], divisor)
            if not _is_harmless(str(warning), data[scan:end]):
                return None
    return _shrunk(_leniently(data[:end], start), divisor)  # a hole shows only at full size


def stated_size(data: bytes) -> Size | None:
    """None if the header is unusual, or states a size that no frame may have."""
    at = _segment(data, _FRAME_HEADERS) + 5
    height, width = (int.from_bytes(data[each : each + 2], "big") for each in (at, at + 2))
    is_valid = all(0 < side <= MAX_FRAME_SIDE for side in (width, height))
    return Size(width, height) if is_valid else None


def encode_jpeg(rgb: Rgb, *, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_strips(strips: Iterable[Rgb], *, quality: int) -> bytes:
    """One JPEG, made a strip at a time. All but the last have the same multiple of 16 rows.

    After a restart marker a scan begins afresh, so the strips' scans need only be joined.
    """
    sizes, files = zip(
        *((Size.of(x), encode_jpeg(x, quality=quality)) for x in strips), strict=True
    )
    first, scan = files[0], _segment(files[0], (_SCAN,))
    if len(files) == 1:
        return first
    at, body = _segment(first, _FRAME_HEADERS) + 5, _after_segment(first, scan)
    height = struct.pack(">H", sum(size.height for size in sizes))
    blocks = struct.pack(">2H", 4, -(-sizes[0].width // 16) * (sizes[0].height // 16))
    parts = [first[:at], height, first[at + 2 : scan], _RESTART_INTERVAL, blocks, first[scan:-2]]
    for number, file in enumerate(files[1:]):
        parts += [bytes([0xFF, 0xD0 + number % 8]), file[body:-2]]
    return b"".join([*parts, END])


def with_comment(data: bytes, comment: bytes) -> bytes:
    at = _after_metadata(data)
    return data[:at] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2, "big") + comment + data[at:]


def _without_padding(body: bytes, divisor: int) -> Rgb | None:
    return decode_jpeg(body.rstrip(b"\0") + bytes(2) + END, divisor)  # its last bytes may be 0


def _is_harmless(warning: str, scans: bytes) -> bool:
    if spare := _SPARE.search(warning):
        is_in_header = not re.search("0xd[0-79]$", warning) and _SCAN not in scans[2:]
        return int(spare[1]) <= _SPARE_BYTES or is_in_header
    return bool(_HARMLESS.search(warning))


def _strictly(library: Any, data: bytes, divisor: int) -> Rgb | None:
    height, width, colours, _ = library.decode_jpeg_header(data)
    if max(height, width) > MAX_FRAME_SIDE:
        return None
    least = {"min_height": -(-height // divisor), "min_width": -(-width // divisor)}
    if colours == "Gray":
        return library.decode_jpeg(data, "gray", **least)[..., 0]
    if colours in ("CMYK", "YCCK"):  # OpenCV knows Adobe's inverted inks
        library.decode_jpeg(data, "cmyk")
        return _shrunk(_with_opencv(data), divisor)
    return library.decode_jpeg(data, "rgb", **least)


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


def _shrunk(pixels: Rgb | None, divisor: int) -> Rgb | None:
    if pixels is None or divisor == 1:
        return pixels
    return cv2.resize(pixels, None, None, 1 / divisor, 1 / divisor, cv2.INTER_AREA)


def _after_metadata(data: bytes) -> int:
    """Metadata may hold a whole thumbnail."""
    position = len(START)
    while data[position : position + 2] in _METADATA:
        position = _after_segment(data, position)
    return position


def _segment(data: bytes, markers: tuple[bytes, ...]) -> int:
    """Where the header has one of these, or else the end of `data`."""
    position = len(START)
    while data.startswith(b"\xff", position) and not data.startswith((*markers, _SCAN), position):
        position = _after_segment(data, position)
    return position if data.startswith(markers, position) else len(data)


def _after_segment(data: bytes, position: int) -> int:
    return position + 2 + int.from_bytes(data[position + 2 : position + 4], "big")


@cache
def _simplejpeg() -> Any:
    try:
        with importing_optional():
            import simplejpeg
    except ImportError as error:
        log.warning("Some damaged JPEGs will go unnoticed (%s); pip install simplejpeg", error)
        return None
    return simplejpeg
