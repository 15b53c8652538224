"""The Triton kernels. Those before and after the network build nothing at the frame's size but
their result.

`row_at` and `column_at` hold, for each output row and column, its position in the source.
"""

import triton
import triton.language as tl

_INFINITY = tl.constexpr(float("inf"))


@triton.jit
def _neighbours(position: tl.tensor, length: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The indices on both sides of a position, and the weight of the second."""
    before = position.to(tl.int32)
    return before, tl.minimum(before + 1, length - 1), position - before


@triton.jit
def _between(line: tl.tensor, left: tl.tensor, right: tl.tensor, share: tl.tensor) -> tl.tensor:
    first = tl.load(line + left).to(tl.float32)
    return first + (tl.load(line + right).to(tl.float32) - first) * share


@triton.jit
def _add_to_softmax(score: tl.tensor, best: tl.tensor, total: tl.tensor) -> tl.tensor:
    """`total` sums exp(score - best) over the classes so far."""
    ratio = tl.exp(-tl.abs(score - best))
    return tl.where(score > best, total * ratio + 1, total + ratio)


@triton.jit(do_not_specialize=["frame_width", "frame_height", "width", "height"])
def normalise_frame(
    frame: tl.tensor,
    image: tl.tensor,
    row_at: tl.tensor,
    column_at: tl.tensor,
    mean: tl.tensor,
    std: tl.tensor,
    frame_width: tl.tensor,
    frame_height: tl.tensor,
    width: tl.tensor,
    height: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """From HxWx3 bytes to the resized and normalised image, channels last."""
    index = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 3 * width * height - 1)
    pixel, channel = index // 3, index % 3
    top, bottom, down = _neighbours(tl.load(row_at + pixel // width), frame_height)
    left, right, across = _neighbours(tl.load(column_at + pixel % width), frame_width)
    upper = _between(frame + 3 * frame_width * top + channel, 3 * left, 3 * right, across)
    lower = _between(frame + 3 * frame_width * bottom + channel, 3 * left, 3 * right, across)
    value = (upper + (lower - upper) * down - tl.load(mean + channel)) / tl.load(std + channel)
    tl.store(image + index, value.to(image.dtype.element_ty))


@triton.jit
def _tally(
    scores: tl.tensor,
    tallies: tl.tensor,
    tally_count: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    class_stride: tl.tensor,
    row_stride: tl.tensor,
    column_stride: tl.tensor,
    UNSURE_BELOW: tl.constexpr,
    CLASSES: tl.constexpr,
    SOFTMAX: tl.constexpr,
    CELLS: tl.constexpr,
) -> None:
    """This program's part of the share of unsure cells, or -1 if a score is not finite."""
    unsure, faults = tl.zeros([CELLS], tl.float32), tl.zeros([CELLS], tl.float32)
    first = tl.program_id(0) * CELLS
    while first < rows * columns:
        index = first + tl.arange(0, CELLS)
        inside = index < rows * columns
        cell = scores + index // columns * row_stride + index % columns * column_stride
        best, total = tl.full([CELLS], -_INFINITY, tl.float32), tl.zeros([CELLS], tl.float32)
        for channel in range(CLASSES):
            score = tl.load(cell + channel * class_stride, inside, 0).to(tl.float32)
            faults += tl.where(tl.abs(score) < _INFINITY, 0.0, 1.0)
            total = _add_to_softmax(score, best, total)
            best = tl.maximum(best, score)
        unsure += tl.where(inside & ((1 / total if SOFTMAX else best) < UNSURE_BELOW), 1.0, 0.0)
        first += tally_count * CELLS
    share = tl.sum(unsure, 0) / (rows * columns)
    tl.store(tallies + tl.program_id(0), tl.where(tl.sum(faults, 0) > 0, -1.0, share))


@triton.jit(do_not_specialize=["tally_count", "rows", "columns", "width"])
def finish_scores(
    scores: tl.tensor,
    tallies: tl.tensor,
    mask: tl.tensor,
    confidence: tl.tensor,
    ids: tl.tensor,
    row_at: tl.tensor,
    column_at: tl.tensor,
    band_starts: tl.tensor,
    tally_count: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    class_stride: tl.tensor,
    row_stride: tl.tensor,
    column_stride: tl.tensor,
    width: tl.tensor,
    UNSURE_BELOW: tl.constexpr,
    CLASSES: tl.constexpr,
    SOFTMAX: tl.constexpr,
    CONFIDENCE: tl.constexpr,
    CELLS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """The first `tally_count` programs look at the cells, and each other one fills a tile.

    A tile lies in a band: at most `ROWS` pixel rows between the same two rows of cells. So a
    column's four scores are read once for all of them.
    """
    tile = tl.program_id(0) - tally_count
    if tile < 0:
        _tally(
            scores,
            tallies,
            tally_count,
            rows,
            columns,
            class_stride,
            row_stride,
            column_stride,
            UNSURE_BELOW,
            CLASSES,
            SOFTMAX,
            CELLS,
        )
    else:
        tiles_a_band = (width + COLUMNS - 1) // COLUMNS
        band = band_starts + tile // tiles_a_band
        start, end = tl.load(band), tl.load(band + 1)
        y = start + tl.arange(0, ROWS)[:, None]
        x = tile % tiles_a_band * COLUMNS + tl.arange(0, COLUMNS)[None, :]
        top, bottom, _ = _neighbours(tl.load(row_at + start), rows)
        down = tl.load(row_at + tl.minimum(y, end - 1)) - top
        left, right, across = _neighbours(tl.load(column_at + tl.minimum(x, width - 1)), columns)
        left, right = left * column_stride, right * column_stride

        best = tl.full([ROWS, COLUMNS], -_INFINITY, tl.float32)
        total, winner = tl.zeros([ROWS, COLUMNS], tl.float32), tl.zeros([ROWS, COLUMNS], tl.int32)
        for channel in range(CLASSES):
            plane = scores + channel * class_stride
            upper = _between(plane + top * row_stride, left, right, across)
            lower = _between(plane + bottom * row_stride, left, right, across)
            score = upper + (lower - upper) * down
            if CONFIDENCE and SOFTMAX:
                total = _add_to_softmax(score, best, total)
            winner = tl.where(score > best, tl.load(ids + channel).to(tl.int32), winner)
            best = tl.maximum(best, score)

        pixel, inside = y * width + x, (y < end) & (x < width)
        tl.store(mask + pixel, winner.to(tl.uint8), inside)
        if CONFIDENCE:
            level = 255 * (1 / total if SOFTMAX else best) + 0.5
            tl.store(confidence + pixel, level.to(tl.uint8), inside)


@triton.jit(do_not_specialize=["source_rows", "source_columns", "rows", "columns"])
def depthwise(
    source: tl.tensor,
    result: tl.tensor,
    taps: tl.tensor,
    bias: tl.tensor,
    slope: tl.tensor,
    source_rows: tl.tensor,
    source_columns: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    channels: tl.tensor,
    TAP_ROWS: tl.constexpr,
    TAP_COLUMNS: tl.constexpr,
    ROW_STRIDE: tl.constexpr,
    COLUMN_STRIDE: tl.constexpr,
    ROW_DILATION: tl.constexpr,
    COLUMN_DILATION: tl.constexpr,
    PIXELS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Convolution, bias and PReLU. The channels come last, in the maps and in `taps`."""
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[:, None]
    channel = tl.program_id(1) * LANES + tl.arange(0, LANES)[None, :]
    exists = channel < channels
    top = pixel // columns * ROW_STRIDE - (TAP_ROWS - 1) * ROW_DILATION // 2
    left = pixel % columns * COLUMN_STRIDE - (TAP_COLUMNS - 1) * COLUMN_DILATION // 2
    total = tl.zeros([PIXELS, LANES], tl.float32) + tl.load(bias + channel, exists, 0)
    for tap in tl.static_range(TAP_ROWS * TAP_COLUMNS):
        y, x = top + tap // TAP_COLUMNS * ROW_DILATION, left + tap % TAP_COLUMNS * COLUMN_DILATION
        inside = (y >= 0) & (y < source_rows) & (x >= 0) & (x < source_columns) & exists
        value = tl.load(source + (y * source_columns + x) * channels + channel, inside, 0)
        total += value.to(tl.float32) * tl.load(taps + tap * channels + channel, exists, 0)
    total = tl.where(total < 0, total * tl.load(slope + channel, exists, 0), total)
    place, inside = result + pixel * channels + channel, (pixel < rows * columns) & exists
    tl.store(place, total.to(result.dtype.element_ty), inside)
