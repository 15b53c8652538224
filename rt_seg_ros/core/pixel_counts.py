"""Exact pixel counts of masks. Counting runs of equal pixels is many times faster than pixels."""

from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask


def count_values(mask: Mask) -> Any:
    """How many pixels have each of the 256 values."""
    flat = mask.ravel()
    starts, lengths = _runs(flat[1:] != flat[:-1])
    return np.bincount(flat[starts], lengths, 256).astype(np.int64)


def count_pairs(rows: Mask, columns: Mask) -> Any:
    """256x256: how many pixels have each value in `rows` together with each in `columns`."""
    first, second = rows.ravel(), columns.ravel()
    changes = first[1:] != first[:-1]
    changes |= second[1:] != second[:-1]
    starts, lengths = _runs(changes)
    pairs = first[starts].astype(np.intp) << 8 | second[starts]
    return np.bincount(pairs, lengths, 256 * 256).astype(np.int64).reshape(256, 256)


def _runs(changes: Any) -> tuple[Any, Any]:
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(changes) + 1]])
    return edges[:-1], np.diff(edges)
