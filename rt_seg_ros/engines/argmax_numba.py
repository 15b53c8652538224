"""`argmax.fill_mask`, compiled. It also skips the classes that cannot win in a cell."""

import numpy as np
from numba import njit

from rt_seg_ros.arrays import Floats, Mask
from rt_seg_ros.engines.argmax import Axis


@njit(cache=True, nogil=True)
def fill_mask_compiled(logits: Floats, ids: Mask, rows: Axis, columns: Axis, mask: Mask) -> None:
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
