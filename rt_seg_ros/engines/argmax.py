"""Bilinear resize and argmax in one step, without ever building full-size logits.

Between four logit cells that agree on the winner, interpolation cannot change it. So only the
pixels near a class boundary are interpolated, and the mask is still exact.
"""

import logging
from functools import cache
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.interpolation import Axis, axis_between

log = logging.getLogger(__name__)


def resized_argmax(logits: Floats, ids: Mask, size: Size, *, align_corners: bool) -> Mask:
    """`ids[argmax(resize(logits))]` for height x width x classes logits."""
    rows = axis_between(logits.shape[0], size.height, align_corners)
    columns = axis_between(logits.shape[1], size.width, align_corners)
    mask = np.empty(size.shape, np.uint8)
    fill = compiled.fill_mask if (compiled := _compiled_kernels()) else fill_mask
    fill(_planes(logits), ids, rows, columns, mask)
    return mask


def resized_confidence(
    logits: Floats, size: Size, *, align_corners: bool, softmax: bool = True
) -> Mask:
    """`max(softmax(resize(logits)))` on 0-255."""
    rows = axis_between(logits.shape[0], size.height, align_corners)
    columns = axis_between(logits.shape[1], size.width, align_corners)
    confidence, compiled = np.empty(size.shape, np.uint8), _compiled_kernels()
    fill = compiled.fill_confidence if compiled else fill_confidence
    fill(_planes(logits), softmax, rows, columns, confidence)
    return confidence


def _planes(logits: Floats) -> Floats:
    """OpenCV turns them ten times as fast as OpenVINO. Most ONNX files give planes already."""
    height, width, classes = logits.shape
    if logits.flags.c_contiguous:
        return np.asarray(cv2.transpose(logits.reshape(-1, classes))).reshape(
            classes, height, width
        )
    return np.ascontiguousarray(logits.transpose(2, 0, 1))


@cache
def _compiled_kernels() -> Any:
    try:
        with importing_optional(hiding="coverage"):
            from rt_seg_ros.engines import argmax_numba

            # Compiling, or loading what was compiled, can fail too.
            one, pixel = axis_between(1, 1, False), np.zeros((1, 1), np.uint8)
            argmax_numba.fill_mask(np.zeros((1, 1, 1), np.float32), pixel[0], one, one, pixel)
    except ImportError as error:
        log.info("Resizing masks with numpy, which is slower than numba (%s)", error)
        return None
    return argmax_numba


def fill_mask(planes: Floats, ids: Mask, rows: Axis, columns: Axis, mask: Mask) -> None:
    logits = np.pad(
        np.ascontiguousarray(planes.transpose(1, 2, 0)), ((0, 1), (0, 1), (0, 0)), mode="edge"
    )
    winners = logits.argmax(2)
    corner = winners[:-1, :-1]
    mixed = (
        (corner != winners[:-1, 1:]) | (corner != winners[1:, :-1]) | (corner != winners[1:, 1:])
    )
    for row in range(len(corner)):
        band = slice(rows.first_pixel[row], rows.first_pixel[row + 1])
        mask[band] = ids[corner[row]][columns.cell]
        pixels = np.flatnonzero(mixed[row][columns.cell])
        cells, share = columns.cell[pixels], columns.share[pixels, None]
        left, right = logits[row : row + 2, cells], logits[row : row + 2, cells + 1]
        top, bottom = left + (right - left) * share
        mask[band, pixels] = ids[(top + (bottom - top) * rows.share[band, None, None]).argmax(2)]


def fill_confidence(
    planes: Floats, softmax: bool, rows: Axis, columns: Axis, confidence: Mask
) -> None:
    padded = np.pad(planes.transpose(1, 0, 2), ((0, 1), (0, 0), (0, 1)), mode="edge")
    left, right = padded.take(columns.cell, 2), padded.take(columns.cell + 1, 2)
    wide = (left + (right - left) * columns.share)[:, :, None]
    for row, (top, bottom) in enumerate(pairwise(wide)):
        band = slice(rows.first_pixel[row], rows.first_pixel[row + 1])
        resized = top + (bottom - top) * rows.share[band, None]
        best = resized.max(0)
        confidence[band] = 255 * (1 / np.exp(resized - best).sum(0) if softmax else best) + 0.5
