"""Pictures of a mask."""

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes

_OPACITY = 0.5


def colorize(mask: Mask, classes: Classes) -> Rgb:
    palette = np.zeros((256, 1, 3), np.uint8)
    for each in classes:
        palette[each.id] = each.color
    return cv2.applyColorMap(mask, palette)


def blend(rgb: Rgb, colors: Rgb) -> Rgb:
    return cv2.addWeighted(rgb, 1 - _OPACITY, colors, _OPACITY, 0)


def region_mask(mask: Mask, ids: tuple[int, ...]) -> Mask:
    """255 on these classes, 0 elsewhere."""
    inside = mask == ids[0]
    for each in ids[1:]:
        inside |= mask == each
    return inside.view(np.uint8) * np.uint8(255)


def region_overlay(rgb: Rgb, overlay: Rgb, mask: Mask, ids: tuple[int, ...]) -> Rgb:
    """`overlay` on these classes, the untouched frame elsewhere."""
    return cv2.copyTo(overlay, region_mask(mask, ids), rgb.copy())
