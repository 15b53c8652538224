"""A dense CRF (Krähenbühl and Koltun, 2011), with the DUC-HDC paper's settings."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Rgb

_APPEARANCE_PIXELS, _APPEARANCE_LEVELS, _SMOOTHNESS_PIXELS = 15, 3, 1  # standard deviations
_WEIGHT = 3  # of either kernel
_ITERATIONS = 5
_CELL = 1.5**0.5  # in standard deviations: splatting, blurring and slicing add a variance of 2/3


def refine(logits: Tensor, rgb: Rgb) -> Tensor:
    """Classes x height x width in and out, by mean-field inference."""
    unary = logits.log_softmax(0).permute(1, 2, 0).contiguous()
    kernels: list[Callable[[Tensor], Tensor]] = [_Appearance(rgb), _smooth]
    refined = unary
    norms = [kernel(torch.ones_like(unary[..., :1])).rsqrt() for kernel in kernels]
    for _ in range(_ITERATIONS):
        beliefs = refined.softmax(2)
        votes = (norm * kernel(norm * beliefs) for kernel, norm in zip(kernels, norms, strict=True))
        refined = unary + _WEIGHT * sum(votes)
    return refined.permute(2, 0, 1)


def _smooth(values: Tensor) -> Tensor:
    offsets = torch.arange(-3 * _SMOOTHNESS_PIXELS, 3 * _SMOOTHNESS_PIXELS + 1)
    bell = (-((offsets / _SMOOTHNESS_PIXELS) ** 2) / 2).exp()
    kernel = torch.outer(bell, bell).expand(values.shape[2], 1, -1, -1)
    planes = values[None].permute(0, 3, 1, 2)
    return F.conv2d(planes, kernel, padding="same", groups=len(kernel))[0].permute(1, 2, 0)


class _Appearance:
    """A Gaussian over position and colour, on those cells of a 5-D grid that hold a pixel."""

    def __init__(self, rgb: Rgb) -> None:
        positions = np.indices(rgb.shape[:2]).reshape(2, -1) / _APPEARANCE_PIXELS
        features = np.concatenate([positions, rgb.reshape(-1, 3).T / _APPEARANCE_LEVELS])
        coordinates = (features / _CELL).astype(np.int64)
        strides = np.cumprod([1, *coordinates.max(1)[:-1] + 2])  # a gap, so that no row wraps
        cells, cell_of_pixel = np.unique(strides @ coordinates, return_inverse=True)

        def neighbours(offset: int) -> Tensor:
            found = cells.searchsorted(cells + offset).clip(max=len(cells) - 1)
            return torch.from_numpy(np.where(cells[found] == cells + offset, found, len(cells)))

        self._cell_of_pixel = torch.from_numpy(cell_of_pixel)
        self._neighbours = [(neighbours(-stride), neighbours(stride)) for stride in strides]
        self._cells = len(cells)

    def __call__(self, values: Tensor) -> Tensor:
        grid = values.new_zeros(self._cells + 1, values.shape[2])  # the last stays empty
        grid.index_add_(0, self._cell_of_pixel, values.flatten(0, 1))
        for before, after in self._neighbours:
            grid[:-1] += (grid[before] + grid[after]) / 2
        return grid[self._cell_of_pixel].view(values.shape)
