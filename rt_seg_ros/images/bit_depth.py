"""Brings a camera's 16-bit samples, of which it may use only 10, 12 or 14 bits, to 8 bits."""

from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.errors import SettingError

_HOT_SHARE, _HOT_SAMPLES = 0.001, 12  # the more of the two may be hot pixels
_STUCK_LINES = 2  # rows or columns, which may also hold a sensor's embedded data


class BitDepth:
    """For one camera. With `bits` 0, it takes the greatest depth that it has seen so far."""

    def __init__(self, bits: int = 0) -> None:
        if bits and not 8 <= bits <= 16:
            raise SettingError(f"bit_depth is {bits}; valid values: 8 to 16, or 0 to detect it")
        self._bits, self._detects = bits or 8, not bits

    def to_8_bits(self, samples: Any) -> Any:
        if samples.dtype == np.uint8:
            return samples
        # It never shrinks, so that a tunnel stays dark. Sensors have even depths.
        while self._detects and self._bits < 16 and _exceeds(samples, self._bits):
            self._bits += 2
        scale = 2.0 ** (8 - self._bits)  # the offset makes OpenCV round down, as a shift does
        return cv2.convertScaleAbs(samples, None, scale, (scale - 1) / 2).reshape(samples.shape)


def _exceeds(samples: Any, bits: int) -> bool:
    """Whether the picture needs more bits, and not merely a sensor's faults."""
    if not (brightest := int(samples.max())) >> bits:
        return False
    row, column, *channel = np.unravel_index(samples.argmax(), samples.shape)
    beside = (row - 2) % samples.shape[0], (column - 2) % samples.shape[1]  # its colour in a mosaic
    if samples[(*beside, *channel)] > 0.9 * brightest:
        return True  # a fault stands out from the picture beside it
    over = np.atleast_3d(samples >= 1 << bits)
    count = np.count_nonzero(over)
    if count > over.size / 4:  # no fault, however small the frame
        return True
    allowed = max(_HOT_SHARE * over.size, _HOT_SAMPLES)
    if count <= allowed:
        return False
    rows = over.reshape(len(over), -1)
    columns = rows.sum(0, np.uint16).reshape(over.shape[1:]).sum(1)
    in_lines = (np.sort(each)[-_STUCK_LINES:].sum() for each in (rows.sum(1, np.uint16), columns))
    return bool(count - max(in_lines) > allowed)
