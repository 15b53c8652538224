"""Bilinear resizing as PyTorch defines it, in tables that every runtime can use."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.core.sizes import Size


class Axis(NamedTuple):
    """How the pixels along one side of the mask lie between the logit cells."""

    cell: Any  # per pixel, the cell at or before it
    share: Floats  # per pixel, the weight of the cell after that
    first_pixel: Any  # per cell, its first pixel; then the number of pixels


@lru_cache(maxsize=64)
def axis_between(cells: int, pixels: int, align_corners: bool) -> Axis:
    if align_corners:
        position = np.linspace(0, cells - 1, pixels)
    else:
        position = ((np.arange(pixels) + 0.5) * cells / pixels - 0.5).clip(0, cells - 1)
    cell = position.astype(np.int64)
    return Axis(cell, (position - cell).astype(np.float32), cell.searchsorted(range(cells + 1)))


def resample(planes: Any, size: Size, *, align_corners: bool, step: int = 1) -> Floats:
    """Every `step`th row and column of channels x rows x columns values, resized to `size`."""
    for axis, pixels in (2, size.width), (1, size.height):
        cell, share, _ = axis_between(planes.shape[axis], pixels, align_corners)
        cell, share = cell[::step], share[::step, None] if axis == 1 else share[::step]
        before, after = (planes.take(each, axis, mode="clip") for each in (cell, cell + 1))
        planes = before * (1 - share) + after * share
    return planes
