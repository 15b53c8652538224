"""Each end of the network as one Triton kernel."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.core.classes import UNSURE_BELOW
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda import kernels
from rt_seg_ros.engines.cuda.ends import Ends
from rt_seg_ros.engines.cuda.results import TALLIES, Result
from rt_seg_ros.engines.interpolation import axis_between
from rt_seg_ros.weights.card import Card

# What one program of a kernel does: numbers of the input, cells to tally, and a tile of the mask.
BLOCK, CELLS, ROWS, COLUMNS = 1024, 128, 8, 128


class _Tiling(NamedTuple):
    row_at: Tensor
    column_at: Tensor
    band_starts: Tensor


class FusedEnds(Ends):
    def __init__(self, card: Card, job: Job, device: torch.device) -> None:
        super().__init__(card, job, device)
        corners = card.preprocessing.align_corners
        self._frame_positions = [
            torch.from_numpy(_positions(source, target, corners)).to(device)
            for source, target in zip(job.frame_size.shape, job.input_size.shape, strict=True)
        ]
        self._tiling: _Tiling | None = None

    def normalise(self, frame: Tensor, dtype: torch.dtype) -> Tensor:
        frame_size, input_size = self._job
        image = frame.new_empty((1, *input_size.shape, 3), dtype=dtype)
        kernels.normalise_frame[(math.ceil(image.numel() / BLOCK),)](
            frame,
            image,
            *self._frame_positions,
            self._mean,
            self._std,
            *frame_size,
            *input_size,
            BLOCK=BLOCK,
        )
        return image.permute(0, 3, 1, 2)

    def finish(self, scores: Tensor, result: Result, *, confidence: bool) -> None:
        tally_count = min(TALLIES, math.ceil(math.prod(scores.shape[2:]) / CELLS))
        self._finish(scores, result, tally_count, confidence=confidence)

    def add_confidence(self, scores: Tensor, result: Result) -> None:
        self._finish(scores, result, 0, confidence=True)  # tallies would outlast this frame

    def _finish(
        self, scores: Tensor, result: Result, tally_count: int, *, confidence: bool
    ) -> None:
        _, classes, rows, columns = scores.shape
        # Only a run tells the scores' size. The first is never recorded, so it may upload.
        tiling = self._tiling = self._tiling or self._tile(rows, columns)
        width = self._job.frame_size.width
        tiles = (len(tiling.band_starts) - 1) * math.ceil(width / COLUMNS)
        kernels.finish_scores[(tally_count + tiles,)](
            scores,
            result.tallies,
            result.mask,
            result.confidence,
            self._ids,
            *tiling,
            tally_count,
            rows,
            columns,
            *scores.stride()[1:],
            width,
            UNSURE_BELOW=UNSURE_BELOW,
            CLASSES=classes,
            SOFTMAX=self._are_logits,
            CONFIDENCE=confidence,
            CELLS=CELLS,
            ROWS=ROWS,
            COLUMNS=COLUMNS,
        )

    def _tile(self, rows: int, columns: int) -> _Tiling:
        (width, height), corners = self._job.frame_size, self._card.align_corners
        row_at = _positions(rows, height, corners)
        cell = row_at.astype(np.int32)
        rank_in_cell = np.arange(height) - cell.searchsorted(cell)
        band_starts = np.append(np.flatnonzero(rank_in_cell % ROWS == 0), height).astype(np.int32)
        tables = row_at, _positions(columns, width, corners), band_starts
        return _Tiling(*(torch.from_numpy(each).to(self._device) for each in tables))


def _positions(source: int, target: int, align_corners: bool) -> Floats:
    axis = axis_between(source, target, align_corners)
    return (axis.cell + axis.share).astype(np.float32)
