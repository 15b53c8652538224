"""Contenders take turns on the same frames, so that other load slows them alike."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm, trange

from rt_seg_ros.benchmark.contenders import Stages
from rt_seg_ros.benchmark.worker import Worker
from rt_seg_ros.core.arrays import Mask, Rgb

WARM_UP_ROUNDS = 2
_SETTLE_SECONDS = 0.03  # the last contender's threads spin for a moment before they sleep


def race(
    workers: Sequence[Worker], ids: Mask, frames: Sequence[Rgb], rounds: int, seconds: float
) -> list[dict[str, Any]]:
    """The first worker is ours. The others' masks hold channels, whose class ids are `ids`."""
    timings: dict[Worker, list[tuple[float, Stages]]] = {worker: [] for worker in workers}
    for index in trange(WARM_UP_ROUNDS + rounds, desc="Taking turns", unit="round", leave=False):
        for worker in workers:
            time.sleep(_SETTLE_SECONDS)
            timings[worker].append(worker.time(frames[index % len(frames)]))
    results, ours = [], workers[0].mask(frames[-1])
    for worker in tqdm(workers, "Paced and flat out", unit="contender", leave=False):
        totals, stages = zip(*timings[worker][WARM_UP_ROUNDS:], strict=True)
        mask = ours if worker is workers[0] else ids[worker.mask(frames[-1])]
        results.append(
            {
                **worker.describe(),
                "latency_ms": summary(totals),
                "stages_ms": {
                    name: summary([s[name] for s in stages])["median"] for name in stages[0]
                },
                "agreement": float(100 * np.mean(mask == ours)),
                "start_s": worker.start_seconds,
                "peak_mib": worker.peak_mebibytes(),  # before it is handed all the frames
                "paced_latency_ms": summary(worker.paced(frames, seconds)),
                "frames_per_second": worker.throughput(frames, seconds),
            }
        )
    return results


def summary(milliseconds: Sequence[float]) -> dict[str, float]:
    median, p99 = np.percentile(milliseconds, [50, 99]).tolist()
    return {"median": median, "p99": p99, "frames": len(milliseconds)}
