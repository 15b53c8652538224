"""Which runtime is faster depends on the graph and the processor, so an ONNX file tries them."""

import json
import math
import time
from collections.abc import Sequence

import numpy as np

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.choice import Candidate
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.self_check import street
from rt_seg_ros.weights.card import Weights

_RUNS, _ENOUGH_SECONDS = 8, 1.0
_NOISE_SECONDS = 0.0003  # a later candidate must win by this much
# bf16 changes the mask, so it must be worth that, and change little.
_BF16_MUST_SAVE_SECONDS, _BF16_MAY_CHANGE = 0.005, 0.002


def fastest_first(
    weights: Weights, candidates: Sequence[Candidate], threads: int = 0
) -> list[Candidate]:
    """The first of `candidates` is the reference. The order is remembered for later starts."""
    key = "race", threads, [each.label for each in candidates]
    seconds = json.loads(
        DiskCache(weights).get(key, lambda: json.dumps(_race(weights, candidates)).encode())
    )
    order = sorted(range(len(candidates)), key=lambda n: seconds[n] + n * _NOISE_SECONDS)
    return [candidates[n] for n in order if n == 0 or seconds[n] < math.inf]


def _race(weights: Weights, candidates: Sequence[Candidate]) -> list[float]:
    size = weights.card.scored_size
    rgb, exact, seconds = street(size), None, []
    for candidate in candidates:
        try:
            engine = candidate.build()
            slot = engine.open_slots(Job(size, size))[0]
            mask = slot.run(rgb).mask
        except (EngineError, RuntimeError):  # such as an operator that this runtime lacks
            seconds.append(math.inf)
            continue
        exact = mask if exact is None else exact
        laps: list[float] = []
        while len(laps) < _RUNS and sum(laps) < _ENOUGH_SECONDS:
            start = time.perf_counter()
            slot.run(rgb)
            laps.append(time.perf_counter() - start)
        seconds.append(min(laps))
        if engine.precision == "bf16":
            changes_little = np.mean(mask != exact) <= _BF16_MAY_CHANGE
            seconds[-1] += _BF16_MUST_SAVE_SECONDS if changes_little else math.inf
    return seconds
