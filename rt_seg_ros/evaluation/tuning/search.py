"""Chooses which input sizes to try, as each costs seconds to compile and check."""

import math
from collections.abc import Mapping, Sequence

from rt_seg_ros.core.sizes import Size

_MOST_TRIALS = 7  # per weights
_BELOW_THE_LIMIT = 2  # smaller sizes that are tried too, as accuracy does not always rise


def next_size(
    sizes: Sequence[Size], default: Size, latencies: Mapping[Size, float], budget_ms: float
) -> Size | None:
    """First closes in on the largest size that fits, then tries those that might beat it.

    `sizes` rise, and `latencies` are those measured so far, in order.
    """
    if not latencies:  # small enough to be quick, and large enough to predict the others from
        return min(sizes, key=lambda each: abs(math.prod(each) - math.prod(default) / 2))
    fitting = [n for n, each in enumerate(sizes) if latencies.get(each, math.inf) <= budget_ms]
    largest = max(fitting, default=-1)
    too_slow = [n for n, each in enumerate(sizes) if each in latencies and n > largest]
    if between := sizes[largest + 1 : min(too_slow, default=len(sizes))]:
        last, milliseconds = list(latencies.items())[-1]
        affordable = math.prod(last) * budget_ms / max(milliseconds, 0.01)
        return max([between[0], *(each for each in between if math.prod(each) <= affordable)])
    near_default = min(
        range(len(sizes)), key=lambda n: abs(math.prod(sizes[n]) - math.prod(default))
    )
    rivals = sizes[max(min(largest - _BELOW_THE_LIMIT, near_default - 1), 0) : max(largest, 0)]
    untried = [each for each in rivals if each not in latencies]
    return untried[-1] if untried and len(latencies) < _MOST_TRIALS else None
