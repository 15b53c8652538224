"""The kernels of `argmax`, compiled."""

import numpy as np
from numba import njit

from rt_seg_ros.core.arrays import Floats, Mask
from rt_seg_ros.engines.argmax import Axis


@njit(cache=True, nogil=True)
def fill_mask(logits: Floats, ids: Mask, rows: Axis, columns: Axis, mask: Mask) -> None:
    """Also skips the classes that cannot win in a cell."""
    height, width, classes = logits.shape
    winners = np.zeros((height, width), np.int64)
    for y in range(height):
        for x in range(width):
            for channel in range(classes):
                if logits[y, x, channel] > logits[y, x, winners[y, x]]:
                    winners[y, x] = channel

    line = np.empty(mask.shape[1], np.uint8)
    contenders = np.empty(classes, np.int64)
    left, slope = np.empty(classes, np.float32), np.empty(classes, np.float32)
    for y in range(height):
        below = min(y + 1, height - 1)
        band = range(rows.first_pixel[y], rows.first_pixel[y + 1])
        for column in range(len(line)):
            line[column] = ids[winners[y, columns.cell[column]]]
        for row in band:
            for column in range(len(line)):
                mask[row, column] = line[column]

        for x in range(width):
            beside = min(x + 1, width - 1)
            won = winners[y, x], winners[y, beside], winners[below, x], winners[below, beside]
            if won[0] == won[1] == won[2] == won[3]:
                continue
            a, b, c, d = logits[y, x], logits[y, beside], logits[below, x], logits[below, beside]
            count = 0
            for k in range(classes):
                for w in won:
                    if a[k] < a[w] and b[k] < b[w] and c[k] < c[w] and d[k] < d[w]:
                        break
                else:
                    contenders[count] = k
                    count += 1
            for row in band:
                for n in range(count):
                    k = contenders[n]
                    left[n] = a[k] + (c[k] - a[k]) * rows.share[row]
                    slope[n] = b[k] + (d[k] - b[k]) * rows.share[row] - left[n]
                for column in range(columns.first_pixel[x], columns.first_pixel[x + 1]):
                    share = columns.share[column]
                    best, highest = 0, left[0] + slope[0] * share
                    for n in range(1, count):
                        value = left[n] + slope[n] * share
                        if value > highest:
                            best, highest = n, value
                    mask[row, column] = ids[contenders[best]]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fill_confidence(
    logits: Floats, softmax: bool, rows: Axis, columns: Axis, confidence: Mask
) -> None:
    """Each innermost loop runs along a row, so that it vectorises."""
    (height, width, classes), pixels = logits.shape, confidence.shape[1]
    top, bottom = np.empty((classes, pixels), np.float32), np.empty((classes, pixels), np.float32)
    best, total = np.empty(pixels, np.float32), np.empty(pixels, np.float32)
    for y in range(-1, height):
        top, bottom, cells = bottom, top, logits[min(y + 1, height - 1)]
        for k in range(classes):
            for n in range(pixels):
                left, right = (
                    cells[columns.cell[n], k],
                    cells[min(columns.cell[n] + 1, width - 1), k],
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
                confidence[row, n] = 255 * (1 / total[n] if softmax else best[n]) + 0.5


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """For x <= 0, to well within a byte's step. The library's would not vectorise."""
    small = max(x, np.float32(-16)) * np.float32(1 / 64)
    power = np.float32(1) + small + small * small * np.float32(0.5)
    for _ in range(6):
        power *= power
    return power
