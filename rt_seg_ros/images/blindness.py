"""Tells a frame without a usable picture, in which a network would still find a road."""

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.sizes import Size

SAMPLES_CHECKED, _CELLS = Size(256, 144), (64, 36)  # a cell, the mean of 16, calms noise
_WHITE, _BLACK = 245, 24  # grey levels
_WHITE_SHARE = 0.9  # real frames reach 0.17
_EVEN_SHARE = 0.96  # leaves room for a camera's own caption
_DETAIL_SHARE = 0.02  # the darkest real night frames have 0.14
_DETAIL_CONTRAST = (4, 12)  # grey levels, in a clean frame and in a noisy one


def blindness(rgb: Rgb) -> str | None:
    """Why the frame shows nothing, or None if it shows something. A dark street does."""
    if rgb.size == 3:  # OpenCV 4.5 cannot resize a single pixel
        rgb = rgb.repeat(2, 1)
    samples = cv2.resize(rgb, SAMPLES_CHECKED, interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(cells, cv2.COLOR_RGB2GRAY)
    if np.count_nonzero(grey >= _WHITE) >= _WHITE_SHARE * grey.size:
        return "the picture is blown out; check the camera's exposure"
    if not _is_even(cells) and _has_detail(cells):
        return None
    if _median(grey) <= _BLACK:
        return "the picture is black; check that the lens is not covered, and the exposure"
    return "the picture has no detail; check that the lens is not covered"


def _is_even(cells: Rgb) -> bool:
    usual = np.array([_median(plane) for plane in cv2.split(cells)], np.float64)
    alike = cv2.countNonZero(cv2.inRange(cells, usual - 1, usual + 1))
    return alike >= _EVEN_SHARE * cells[..., 0].size


def _has_detail(cells: Rgb) -> bool:
    """Cells that stand out from those around them. Light through a cover only makes a slope."""
    first, second, third = cv2.split(cv2.absdiff(cells, cv2.blur(cells, (5, 5)))[2:-2, 2:-2])
    contrast = np.maximum(np.maximum(first, second), third)
    needed = min(max(4 * _fine_median(contrast), _DETAIL_CONTRAST[0]), _DETAIL_CONTRAST[1])
    return bool(np.count_nonzero(contrast >= needed) >= _DETAIL_SHARE * contrast.size)


def _median(levels: Rgb) -> int:
    return int(np.bincount(levels.ravel()).cumsum().searchsorted(levels.size / 2))


def _fine_median(levels: Rgb) -> float:
    """Between whole levels, which are too coarse a measure of faint noise."""
    up_to = np.bincount(levels.ravel()).cumsum()
    return float(np.interp(levels.size / 2, up_to, np.arange(len(up_to)) + 0.5))
