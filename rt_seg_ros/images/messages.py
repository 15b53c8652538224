"""The pixels of camera messages. Any object with the fields of sensor_msgs' types will do.

cv_bridge is not used: it misreads some padded rows, lacks nv12, and is tied to one numpy.
"""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images import jpeg
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.images.files import AS_STORED, PNG_START, decode
from rt_seg_ros.images.pixels import LAYOUTS, Jpeg, Pixels, Samples

_SAMPLED = {f"{layout}{bits}": (layout, bits) for layout in LAYOUTS for bits in (8, 16)} | {
    "8UC1": ("mono", 8),
    "8UC3": ("bgr", 8),
    "8UC4": ("bgra", 8),
    "16UC3": ("bgr", 16),
    "16UC4": ("bgra", 16),
}
_YUV_422 = {"uyvy": "uyvy", "yuv422": "uyvy", "yuyv": "yuyv", "yuv422_yuy2": "yuyv"}
_YUV_420 = ("nv12", "nv21")
_DEPTH = ("16UC1", "32FC1", "64FC1")


class Decoder:
    """For one camera. `bit_depth` is that of its 16-bit samples; 0 takes the depth seen so far."""

    def __init__(self, bit_depth: int = 0) -> None:
        self._depths: dict[str, BitDepth] = defaultdict(lambda: BitDepth(bit_depth))

    def __call__(self, message: Any) -> Rgb:
        """The frame of an Image or a CompressedImage. It may share their memory."""
        return self.unpack(message).rgb()

    def unpack(self, message: Any) -> Pixels:
        """Without converting it, for a caller that may need it only at a smaller size."""
        return self._compressed(message) if hasattr(message, "format") else self._raw(message)

    def _raw(self, message: Any) -> Samples:
        encoding, size = message.encoding, Size(message.width, message.height)
        _refuse_depth(encoding)
        if encoding in _YUV_422:
            pairs = _even_rows(message, bytes_per_pixel=2).reshape(size.height, -1, 2)
            return Samples(pairs, _YUV_422[encoding], size)
        if encoding in _YUV_420:
            return Samples(_even_planes(message)[..., None], encoding, size)
        if encoding not in _SAMPLED:
            raise InputError(
                f"its encoding is {encoding!r}; set the camera to a colour, mono, Bayer "
                "or YUV encoding, such as rgb8"
            )
        layout, bits = _SAMPLED[encoding]
        return self._in_8_bits(_samples(message, LAYOUTS[layout][0], bits), layout)

    def _compressed(self, message: Any) -> Pixels:
        original, _, method = (part.strip() for part in message.format.partition(";"))
        _refuse_depth("16UC1" if "compressedDepth" in message.format else original)
        data = bytes(message.data)
        is_jpeg = data.startswith(jpeg.START)
        # The prefix says what it was before compression, not what it is.
        is_mosaic = original.startswith("bayer") and original in _SAMPLED
        is_swapped = "compressed rgb" in method  # by an encoder that expected BGR
        layout = "rgb" if is_jpeg != is_swapped else "bgr"
        fault = (
            f"its {message.format!r} data is no whole JPEG or PNG of at most "
            f"{MAX_FRAME_SIDE}x{MAX_FRAME_SIDE}; check the camera driver"
        )
        if is_jpeg and not is_mosaic and (size := jpeg.stated_size(data)):
            return Jpeg(data, layout, size, fault)
        samples = jpeg.decode_jpeg(data) if is_jpeg else decode(data, AS_STORED)
        if samples is None or samples.dtype not in (np.uint8, np.uint16):
            raise InputError(fault)
        if samples.ndim == 3:
            return self._in_8_bits(samples, layout)
        return self._in_8_bits(samples[..., None], _SAMPLED[original][0] if is_mosaic else "mono")

    def _in_8_bits(self, samples: Any, layout: str) -> Samples:
        if layout.startswith("bayer") and min(samples.shape[:2]) < 3:
            raise InputError("its Bayer mosaic is under 3 pixels wide or high; check the driver")
        if samples.dtype == np.uint16:
            if samples.shape[2] == 4:  # before the depth is judged: opaque alpha has all 16 bits
                samples, layout = cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB), layout[:3]
            samples = self._depths[layout].to_8_bits(samples)
        return Samples(samples, layout, Size.of(samples))


def decode_mask(message: Any) -> Mask:
    """The class ids of an Image, or of a CompressedImage that lost nothing."""
    if hasattr(message, "format"):
        data = bytes(message.data)
        mask = decode(data, cv2.IMREAD_UNCHANGED) if data.startswith(PNG_START) else None
        if mask is None or mask.ndim != 2 or mask.dtype != np.uint8:
            raise InputError("it is no 8-bit grey PNG; record class ids as mono8, or as such a PNG")
        return mask
    if message.encoding not in ("mono8", "8UC1"):
        raise InputError(f"its encoding is {message.encoding!r}; class ids must be mono8")
    return _samples(message, channels=1, bits=8)[..., 0]


def image_layout(pixels: Rgb) -> dict[str, Any]:
    """The fields of an Image that holds `pixels` as rgb8 or mono8, without row padding."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "mono8"
    return {"height": height, "width": width, "encoding": encoding, "step": pixels.size // height}


def _refuse_depth(encoding: str) -> None:
    if encoding in _DEPTH:
        raise InputError(
            f"it is a depth image ({encoding}); subscribe to the colour topic instead, "
            "or have a thermal camera's 16-bit frames published as mono16"
        )


def _samples(message: Any, channels: int, bits: int) -> Any:
    rows = np.ascontiguousarray(_rows(message, message.width * channels * bits // 8))
    if bits == 16:
        rows = rows.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16, copy=False)
    return rows.reshape(message.height, message.width, channels)


def _even_planes(message: Any) -> Any:
    height = message.height
    # An odd height has a last row of chroma, half of one, or none, depending on the driver.
    rows = _even_rows(message, bytes_per_pixel=1, more_rows=(max(height // 2, 1), -(-height // 2)))
    if height % 2 == 0:
        return rows
    luma = np.pad(rows[:height], ((0, 1), (0, 0)), "edge")
    chroma = np.pad(rows[height:], ((0, len(luma) // 2 + height - len(rows)), (0, 0)), "edge")
    return np.vstack([luma, chroma])


def _even_rows(message: Any, *, bytes_per_pixel: int, more_rows: tuple[int, int] = (0, 0)) -> Any:
    """YUV comes in pairs of pixels. Where the last pair is cut short, it borrows from the left."""
    used, pair = message.width * bytes_per_pixel, 2 * bytes_per_pixel
    whole = used + used % pair
    if message.step >= whole or used < pair:
        return np.ascontiguousarray(_rows(message, whole, more_rows))
    rows = _rows(message, used, more_rows)
    return np.hstack([rows, rows[:, used - pair : whole - pair]])


def _rows(message: Any, row_bytes: int, more_rows: tuple[int, int] = (0, 0)) -> Any:
    """The message's bytes without row padding, once its fields are known to agree."""
    width, height, step = message.width, message.height, message.step
    if max(width, height) > MAX_FRAME_SIDE:
        raise InputError(f"it is {width}x{height}; keep both sides within {MAX_FRAME_SIDE}")
    data = np.frombuffer(message.data, np.uint8)
    fewest, most = (step * (height + more) for more in more_rows)
    # Some drivers append a few bytes. A row of them, or some for each row, means a wrong field.
    extra = data.size - most
    if height and 0 < extra < step and extra % height:
        data = data[:most]
    if not (height and 0 < row_bytes <= step and fewest <= data.size <= most):
        raise InputError(
            f"a {width}x{height} {message.encoding} image with step {step} cannot have "
            f"{data.size} bytes; check the camera driver"
        )
    return data[: data.size // step * step].reshape(-1, step)[:, :row_bytes]
