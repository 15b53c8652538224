"""Pictures of a mask."""

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes, SegmentClass

_OPACITY = 0.5


def colorize(mask: Mask, classes: Classes) -> Rgb:
    palette = np.zeros((256, 1, 3), np.uint8)
    for each in classes:
        palette[each.id] = each.color
    return cv2.LUT(cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB), palette)


def blend(rgb: Rgb, colors: Rgb) -> Rgb:
    return cv2.addWeighted(rgb, 1 - _OPACITY, colors, _OPACITY, 0)


def class_mask(mask: Mask, of: SegmentClass) -> Mask:
    """255 on the class, 0 elsewhere."""
    return (mask == of.id).view(np.uint8) * np.uint8(255)


def class_overlay(rgb: Rgb, overlay: Rgb, mask: Mask, of: SegmentClass) -> Rgb:
    """`overlay` on the class, the untouched frame elsewhere."""
    return cv2.copyTo(overlay, class_mask(mask, of), rgb.copy())
