"""Shows a decoded picture as a player does: its colours, its pixels' shape, and its turn."""

from fractions import Fraction
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.images.bit_depth import BitDepth

# Code points of ITU-T H.273.
_BT709, _UNSPECIFIED, _YCGCO, _FULL_RANGE = 1, 2, 8, 2
_PQ, _HLG = 16, 18
_NEAREST_MATRIX = {3: _UNSPECIFIED, 10: 9}  # for the reserved one, and BT.2020's constant luminance
_AS_A_SENSORS = ("gray16", "rgb48", "gbrp16")  # formats that may use only some of their bits
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_WHITE_NITS, _WHITE_LEVEL = 203, 16384  # HDR's reference white, and its linear 16-bit level here


class Display:
    """For one stream. `pixel_aspect` is a pixel's width over its height."""

    def __init__(self, bit_depth: int = 0, pixel_aspect: Fraction | None = None) -> None:
        self._converter, self._depth = VideoReformatter(), BitDepth(bit_depth)
        self._pixel_aspect = pixel_aspect or 1
        self._matrices: dict[int, Any] = {}  # by rotation, as side data is slow to look through

    def __call__(self, picture: Any) -> Rgb:
        if picture.rotation not in self._matrices:
            self._matrices[picture.rotation] = _display_matrix(picture)
        try:
            rgb = self._colours(picture)
        except av.FFmpegError as error:
            raise InputError(
                f"FFmpeg cannot show the video's colours ({picture.format.name}, matrix "
                f"{picture.colorspace} of H.273); convert it to BT.709"
            ) from error
        if self._pixel_aspect != 1:
            width = int(np.clip(round(picture.width * self._pixel_aspect), 1, MAX_FRAME_SIDE))
            rgb = cv2.resize(rgb, (width, picture.height))
        return np.ascontiguousarray(_turned(rgb, self._matrices[picture.rotation]))

    def _colours(self, picture: Any) -> Rgb:
        picture.colorspace = _NEAREST_MATRIX.get(picture.colorspace, picture.colorspace)
        if picture.color_trc in (_PQ, _HLG):
            return _from_hdr(
                self._as(picture, "rgb48le"), picture.color_trc, picture.color_primaries
            )
        if picture.colorspace == _YCGCO:
            return self._from_ycgco(picture)
        if picture.format.name.startswith(_AS_A_SENSORS):
            is_grey = picture.format.name.startswith("gray")
            pixels = self._depth.to_8_bits(self._as(picture, "gray16le" if is_grey else "rgb48le"))
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if is_grey else pixels
        return self._as(picture, "rgb24")

    def _from_ycgco(self, picture: Any) -> Rgb:
        """FFmpeg decodes it, but does not convert it."""
        picture.colorspace = _UNSPECIFIED
        luma, green, orange = self._as(picture, "yuv444p").astype(np.float32)
        green, orange = green - 128, orange - 128
        if picture.color_range != _FULL_RANGE:
            luma, green, orange = (each * 255 / 219 for each in (luma - 16, green, orange))
        rgb = np.dstack([luma - green + orange, luma + green, luma - green - orange])
        return rgb.round().clip(0, 255).astype(np.uint8)

    def _as(self, picture: Any, name: str) -> Any:
        return self._converter.reformat(picture, format=name, threads=1).to_ndarray()


def _from_hdr(samples: Any, transfer: int, primaries: int) -> Rgb:
    """FFmpeg maps HDR itself only from PyAV 18 on, which Python 3.10 cannot have."""
    to_linear, to_shown = _hdr_tables(transfer)
    linear = to_linear.take(samples)
    return to_shown.take(linear if primaries == _BT709 else cv2.transform(linear, _BT2020_TO_BT709))


@cache
def _hdr_tables(transfer: int) -> tuple[Any, Any]:
    """BT.2100's curves to light; and from light to an ordinary display, with highlights eased."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal < 0.5, signal**2 / 3, bright) ** 1.2
    light = np.arange(1 << 16) / _WHITE_LEVEL
    shown = 255 * (light / (1 + light**4) ** 0.25) ** (1 / 2.4)
    linear = (nits / _WHITE_NITS * _WHITE_LEVEL).clip(0, 65535)
    return linear.round().astype(np.uint16), shown.round().astype(np.uint8)


def _display_matrix(picture: Any) -> Any:
    """2x2, from stored x and y to those shown. Its scale is part of the pixels' aspect."""
    stated = picture.side_data.get("DISPLAYMATRIX")
    rows = np.frombuffer(stated, np.int32).reshape(3, 3)[:2, :2] if stated else np.eye(2)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / lengths).T.round(3) if lengths.all() else np.eye(2)


def _turned(rgb: Rgb, matrix: Any) -> Rgb:
    if np.count_nonzero(matrix) > 2:  # by an odd angle, within the same frame
        centre = (np.array(rgb.shape[1::-1]) - 1) / 2
        return cv2.warpAffine(rgb, np.c_[matrix, centre - matrix @ centre], rgb.shape[1::-1])
    rgb = rgb if matrix[0, 0] else cv2.transpose(rgb)
    for direction, flip in zip(matrix.sum(1), (1, 0), strict=True):
        rgb = cv2.flip(rgb, flip) if direction < 0 else rgb
    return rgb
