"""Pictures of a mask."""

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes

_OPACITY = 0.5


def colorize(mask: Mask, classes: Classes) -> Rgb:
    palette = np.zeros((256, 4), np.uint8)
    for each in classes:
        palette[each.id, :3] = each.color
    words = cv2.LUT(mask, palette.view(np.int32))  # one look-up a pixel, and not three
    return cv2.cvtColor(words.view(np.uint8).reshape(*mask.shape, 4), cv2.COLOR_RGBA2RGB)


def overlay(rgb: Rgb, mask: Mask, classes: Classes) -> Rgb:
    colors = colorize(mask, classes)
    return cv2.addWeighted(rgb, 1 - _OPACITY, colors, _OPACITY, 0, colors)


def region_mask(mask: Mask, ids: tuple[int, ...]) -> Mask:
    """255 on these classes, 0 elsewhere."""
    inside = mask == ids[0]
    for each in ids[1:]:
        inside |= mask == each
    return inside.view(np.uint8) * np.uint8(255)


def region_overlay(rgb: Rgb, overlay: Rgb, mask: Mask, ids: tuple[int, ...]) -> Rgb:
    """`overlay` on these classes, the untouched frame elsewhere."""
    return cv2.copyTo(overlay, region_mask(mask, ids), rgb.copy())
