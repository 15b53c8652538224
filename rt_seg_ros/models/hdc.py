"""Hybrid dilated convolution: the dilation rates of the DUC-HDC paper, and its gridding rule."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from rt_seg_ros.core.errors import SettingError

Rates = Sequence[Sequence[int]]  # for each dilated stage, one rate per 3x3 convolution

# What the first and the second dilated stage repeat.
_SCHEMES = {
    "none": ((1,), (1,)),
    "uniform": ((2,), (4,)),
    "conv": ((2, 1), (2, 1)),
    "rf": ((1, 2, 3), (3, 4, 5)),
    "bigger": ((1, 2, 5, 9), (5, 9, 17)),
}


def avoids_gridding(rates: Sequence[int], kernel: int = 3) -> bool:
    """Whether convolutions in a row, at these rates, leave no holes in their receptive field."""
    gap = rates[-1]  # the paper's M: the widest distance between two pixels that are read
    for rate in reversed(rates[1:-1]):
        gap = max(gap - 2 * rate, 2 * rate - gap, rate)
    return gap <= kernel and math.gcd(*rates) == 1


def dilation_rates(dilation: str | Rates, counts: Sequence[int]) -> Rates:
    """The rates of a named scheme for stages of `counts` convolutions, or given ones, checked."""
    if not isinstance(dilation, str):
        _check(dilation, counts)
        return dilation
    scheme = dilation.lower()
    SettingError.unless_one_of("dilation", scheme, _SCHEMES)
    patterns = zip(_SCHEMES[scheme], counts, strict=False)
    rates = [list(islice(cycle(pattern), count)) for pattern, count in patterns]
    if scheme == "rf" and rates and (left_over := len(rates[0]) % 3):
        rates[0][-left_over:] = [2] * left_over
    return rates


def _check(rates: Rates, counts: Sequence[int]) -> None:
    lengths = [len(stage) if isinstance(stage, Sequence) else None for stage in rates]
    if lengths != list(counts) or not all(
        isinstance(rate, int) and rate > 0 for stage in rates for rate in stage
    ):
        raise SettingError(
            f"dilation is {rates}; valid: {', '.join(_SCHEMES)}, or lists of "
            f"{' and '.join(map(str, counts))} whole rates"
        )
    for index, stage in enumerate(rates):
        for group in _rising_groups(stage):
            # The second stage reads a field that the first has filled, as in the paper's schemes.
            if not (math.gcd(*group) == 1 if index else avoids_gridding(group)):
                raise SettingError(
                    f"the dilation rates {group} leave holes in the receptive field (gridding); "
                    "use rising groups without a common factor, such as 1, 2, 5"
                )


def _rising_groups(rates: Sequence[int]) -> Iterator[list[int]]:
    starts = [n for n in range(len(rates)) if n == 0 or rates[n] < rates[n - 1]]
    for start, end in zip(starts, [*starts[1:], len(rates)], strict=True):
        yield list(rates[start:end])
