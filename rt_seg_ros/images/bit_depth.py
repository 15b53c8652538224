"""Brings a camera's 16-bit samples to 8 bits.

It may use only 10, 12 or 14 of them or, as a thermal camera does, a narrow band far above zero.
"""

import logging
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.images.blindness import blindness

_HOT_SHARE, _HOT_SAMPLES = 0.001, 12  # the more of the two may be hot pixels
_STUCK_LINES = 2  # rows or columns, which may also hold a sensor's embedded data
_BAND_PERCENTILES = (2, 98)  # leaves out such faults, and an exhaust pipe
_NARROW_LEVELS = 32  # of the 256 that a band would get
_CELLS, _SMALLEST_SIDE = (64, 36), 24
_SCENE_SHARE = 0.02  # of the cells, that stand out from the noise

log = logging.getLogger(__name__)


class BitDepth:
    """For one camera. With `bits` 0, it takes the greatest depth that it has seen so far."""

    def __init__(self, bits: int = 0) -> None:
        if bits and not 8 <= bits <= 16:
            raise SettingError(f"bit_depth is {bits}; valid values: 8 to 16, or 0 to detect it")
        self._bits, self._detects = bits or 8, not bits
        self._stretches = self._has_said_so = False

    def to_8_bits(self, samples: Any) -> Any:
        if samples.dtype == np.uint8:
            return samples
        # It never shrinks, so that a tunnel stays dark. Sensors have even depths.
        while self._detects and self._bits < 16 and _exceeds(samples, self._bits):
            self._bits += 2
        low, high = _band(samples)
        self._stretches = self._is_narrow(samples, low, high) and _has_scene(samples, high - low)
        if not self._stretches:
            return self._top_bits(samples)
        if not self._has_said_so:
            self._has_said_so = True
            log.info("Stretching a narrow band of 16-bit samples (%d to %d) to 8 bits", low, high)
        scale = 255 / (high - low)
        stretched = cv2.addWeighted(samples, scale, samples, 0, -low * scale, dtype=cv2.CV_8U)
        return stretched.reshape(samples.shape)

    def _top_bits(self, samples: Any) -> Any:
        scale = 2.0 ** (8 - self._bits)  # the offset makes OpenCV round down, as a shift does
        return cv2.convertScaleAbs(samples, None, scale, (scale - 1) / 2).reshape(samples.shape)

    def _is_narrow(self, samples: Any, low: int, high: int) -> bool:
        """Stretching starts later than it ends, so that the picture does not flicker."""
        width = high - low
        if self._stretches or not 0 < 2 * width < low:
            return self._stretches and 0 < width < low
        if width << 8 >> self._bits < _NARROW_LEVELS:
            return True
        grey = self._top_bits(np.ascontiguousarray(_one_colour(samples)))
        return bool(blindness(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)))


def _band(samples: Any) -> tuple[int, int]:
    """Zeros are no measurements, but the border of a rectified picture."""
    down, across = (side // 64 | 1 for side in samples.shape[:2])  # odd: all colours of a mosaic
    some = samples[_STUCK_LINES:-_STUCK_LINES:down, across // 2 :: across]
    low, high = np.percentile(some[some > 0] if some.any() else 0, _BAND_PERCENTILES)
    return int(low), int(high)


def _has_scene(samples: Any, width: int) -> bool:
    """Behind a lens cap the band is narrow too, and its noise, stretched, would pass for detail."""
    values = _one_colour(samples).astype(np.float32)
    if min(values.shape) < _SMALLEST_SIDE:
        return False
    values -= np.median(values[::2], 0)  # each column and row of a sensor has an offset of its own
    values -= np.median(values[:, ::2], 1, keepdims=True)
    cells = cv2.resize(cv2.medianBlur(values, 3), _CELLS, interpolation=cv2.INTER_AREA)
    contrast = np.abs(cells - cv2.blur(cells, (5, 5)))[2:-2, 2:-2]
    noise = np.median(np.abs(np.diff(values[::4])))  # between neighbours; a cell has far less
    needed = max(1.5 * noise, width / 64, 2)
    return bool(np.mean(contrast >= needed) >= _SCENE_SHARE)


def _one_colour(samples: Any) -> Any:
    step = len(samples) // 256 * 2 or 1  # even in any frame as large as a mosaic is
    return np.atleast_3d(samples)[::step, ::step, 0]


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
