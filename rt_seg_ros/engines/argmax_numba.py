"""The kernels of `argmax`, compiled. They take classes x height x width logits.

A band is the pixels between two rows of cells, and a patch those between four cells.
"""

from typing import Any

import numpy as np
from numba import njit

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.engines.interpolation import Axis

# Without `_nrt`, each array that a helper is given costs two atomic operations a call.
_helper = njit(_nrt=False, error_model="numpy")


@njit(cache=True, nogil=True)
def fill_mask(planes: Floats, ids: Mask, rows: Axis, columns: Axis, mask: Mask) -> None:
    """Down a column of a band, each logit is a straight line.

    So a column has an upper and a lower class, which meet where their lines cross, and a row is
    filled by one vectorised choice. Only crowded columns, where a third class rises between the
    two, are decided pixel by pixel.
    """
    (classes, height, width), pixels = planes.shape, mask.shape[1]
    winners, highest = np.empty((height, width), np.int32), np.empty(width, np.float32)
    band = np.empty(pixels, np.uint8), np.empty(pixels, np.uint8), np.empty(pixels, np.float32)
    rivals, corners = np.empty(classes, np.uint8), np.empty((classes, 4), np.float32)
    lines, crowded = np.empty((classes, 2), np.float32), np.empty(pixels, np.int64)
    _find_winners(planes, winners, highest)
    for y in range(height):
        below, count = min(y + 1, height - 1), 0
        first_row, end_row = rows.first_pixel[y], rows.first_pixel[y + 1]
        if first_row < end_row:
            count = _plan_band(
                planes, ids, winners, y, below, columns, band, rivals, corners, lines, crowded
            )
        for row in range(first_row, end_row):
            _fill_row(mask[row], band, rows.share[row])
        for n in range(count):
            x = columns.cell[crowded[n]]
            found = _find_rivals(planes, ids, winners, y, below, x, rivals, corners)
            _draw_lines(corners, found, columns.share[crowded[n]], lines)
            for row in range(first_row, end_row):
                mask[row, crowded[n]] = rivals[_highest_line(lines, found, rows.share[row])]


@_helper
def _find_winners(planes: Floats, winners: Any, highest: Floats) -> None:
    classes, height, width = planes.shape
    for y in range(height):
        for x in range(width):
            winners[y, x], highest[x] = 0, planes[0, y, x]
        for k in range(classes):
            for x in range(width):
                value, best, winner = planes[k, y, x], highest[x], winners[y, x]
                winners[y, x], highest[x] = (
                    np.int32(k) if value > best else winner,
                    max(value, best),
                )


@_helper
def _plan_band(
    planes: Floats,
    ids: Mask,
    winners: Any,
    y: int,
    below: int,
    columns: Axis,
    band: Any,
    rivals: Mask,
    corners: Floats,
    lines: Floats,
    crowded: Any,
) -> int:
    """Fills `band` and `crowded`, and returns how many columns are crowded."""
    (upper, lower, crossing), width, count = band, planes.shape[2], 0
    for x in range(width):
        beside, won = min(x + 1, width - 1), winners[y, x]
        patch = range(np.uint64(columns.first_pixel[x]), np.uint64(columns.first_pixel[x + 1]))
        if won == winners[y, beside] == winners[below, x] == winners[below, beside]:
            only = ids[won]
            for column in patch:
                upper[column] = lower[column] = only
            continue
        found = _find_rivals(planes, ids, winners, y, below, x, rivals, corners)
        if found == 2:  # most boundaries, and without a branch to mispredict
            first, second = rivals[0], rivals[1]
            a, b = corners[0, 0] - corners[1, 0], corners[0, 1] - corners[1, 1]
            c, d = corners[0, 2] - corners[1, 2], corners[0, 3] - corners[1, 3]
            for column in patch:
                top, bottom = (
                    a + (b - a) * columns.share[column],
                    c + (d - c) * columns.share[column],
                )
                upper[column] = first if top >= 0 else second
                lower[column] = first if bottom >= 0 else second
                crossing[column] = top / (top - bottom)
            continue
        for column in patch:
            _draw_lines(corners, found, columns.share[column], lines)
            i, j = (
                _highest_line(lines, found, np.float32(0)),
                _highest_line(lines, found, np.float32(1)),
            )
            upper[column], lower[column] = rivals[i], rivals[j]
            if i != j:
                crossing[column] = (lines[i, 0] - lines[j, 0]) / (lines[j, 1] - lines[i, 1])
                between = _highest_line(lines, found, crossing[column])
                if (between != i and between != j) or not 0 <= crossing[column] <= 1:
                    crowded[count] = column
                    count += 1
    return count


@_helper
def _find_rivals(
    planes: Floats,
    ids: Mask,
    winners: Any,
    y: int,
    below: int,
    x: int,
    rivals: Mask,
    corners: Floats,
) -> int:
    """The classes that may win in a patch, as neither of two winners beats them at every corner."""
    beside, count = min(x + 1, planes.shape[2] - 1), 0
    one, other = winners[y, x], winners[below, beside]
    if other == one:
        other = winners[y, beside] if winners[y, beside] != one else winners[below, x]
    p, q = (
        _at_corners(planes, one, y, below, x, beside),
        _at_corners(planes, other, y, below, x, beside),
    )
    for k in range(len(planes)):
        a, b, c, d = _at_corners(planes, k, y, below, x, beside)
        rivals[count] = ids[k]
        corners[count, 0], corners[count, 1], corners[count, 2], corners[count, 3] = a, b, c, d
        meets_one = (a >= p[0]) | (b >= p[1]) | (c >= p[2]) | (d >= p[3])
        count += meets_one & ((a >= q[0]) | (b >= q[1]) | (c >= q[2]) | (d >= q[3]))
    return count


@_helper
def _at_corners(planes: Floats, k: int, y: int, below: int, x: int, beside: int) -> Any:
    return planes[k, y, x], planes[k, y, beside], planes[k, below, x], planes[k, below, beside]


@_helper
def _draw_lines(corners: Floats, count: int, share: np.float32, lines: Floats) -> None:
    """Each rival's logit at the top of a column, and how it changes to the bottom."""
    for n in range(count):
        top = corners[n, 0] + (corners[n, 1] - corners[n, 0]) * share
        lines[n, 0], lines[n, 1] = (
            top,
            corners[n, 2] + (corners[n, 3] - corners[n, 2]) * share - top,
        )


@_helper
def _highest_line(lines: Floats, count: int, share: np.float32) -> int:
    best, highest = 0, lines[0, 0] + lines[0, 1] * share
    for n in range(1, count):
        value = lines[n, 0] + lines[n, 1] * share
        best, highest = n if value > highest else best, max(value, highest)
    return best


@_helper
def _fill_row(row: Mask, band: Any, share: np.float32) -> None:
    upper, lower, crossing = band
    for n in range(len(row)):
        above, beneath = upper[n], lower[n]
        row[n] = beneath if share > crossing[n] else above


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fill_confidence(
    planes: Floats, softmax: bool, rows: Axis, columns: Axis, confidence: Mask
) -> None:
    """Each innermost loop runs along a row, so that it vectorises."""
    (classes, height, width), pixels = planes.shape, confidence.shape[1]
    top, bottom = np.empty((classes, pixels), np.float32), np.empty((classes, pixels), np.float32)
    best, total = np.empty(pixels, np.float32), np.empty(pixels, np.float32)
    for y in range(-1, height):
        top, bottom, cells = bottom, top, planes[:, min(y + 1, height - 1)]
        for k in range(classes):
            for n in range(pixels):
                left, right = (
                    cells[k, columns.cell[n]],
                    cells[k, min(columns.cell[n] + 1, width - 1)],
                )
                bottom[k, n] = left + (right - left) * columns.share[n]
        for row in range(rows.first_pixel[max(y, 0)], rows.first_pixel[y + 1]):
            share = rows.share[row]
            best[:], total[:] = -3e38, 0
            for k in range(classes):
                above, below = top[k], bottom[k]
                for n in range(pixels):
                    best[n] = max(best[n], above[n] + (below[n] - above[n]) * share)
            for k in range(classes):
                above, below = top[k], bottom[k]
                for n in range(pixels):
                    total[n] += _exp(above[n] + (below[n] - above[n]) * share - best[n])
            for n in range(pixels):
                share_won = 1 / total[n] if softmax else best[n]  # rounding can take it over 1
                confidence[row, n] = 255 * min(share_won, np.float32(1)) + 0.5


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """For x <= 0, to well within a byte's step. The library's would not vectorise."""
    small = min(max(x, np.float32(-16)), np.float32(0)) * np.float32(1 / 64)
    power = np.float32(1) + small + small * small * np.float32(0.5)
    for _ in range(6):
        power *= power
    return power
