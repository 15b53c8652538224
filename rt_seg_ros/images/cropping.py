"""`crop_bottom`: the rows that the network is not shown, such as a bonnet's."""

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb


def rows_kept(height: int, crop_bottom: float) -> int:
    return max(1, round(height * (1 - crop_bottom)))


def cropped(rgb: Rgb, crop_bottom: float) -> Rgb:
    return rgb[: rows_kept(len(rgb), crop_bottom)]


def at_full_height(plane: Mask, height: int, fill: int) -> Mask:
    missing = height - len(plane)
    return np.pad(plane, ((0, missing), (0, 0)), constant_values=fill) if missing else plane
