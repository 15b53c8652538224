"""What each of the GPU engine's optimisations is worth."""

import logging
import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

import torch

from rt_seg_ros.benchmark.worker import for_a_while
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.choice import Candidate, EngineChoice
from rt_seg_ros.engines.cuda.engine import OPTIMISATIONS, CudaEngine
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.weights.card import Weights

log = logging.getLogger(__name__)


def time_without_each(
    weights: Weights,
    device: str,
    precision: str,
    input_size: Size,
    frames: Sequence[Rgb],
    seconds: float,
) -> list[dict[str, Any]]:
    """All in this process, so that they share cuDNN's tuning. Each must pass the self-check."""
    variants: dict[str, tuple[str, Sequence[str]]] = {f"everything, {precision}": (precision, ())}
    variants |= {f"without {name}": (precision, [name]) for name in OPTIMISATIONS}
    variants |= {
        "without all of them": (precision, OPTIMISATIONS),
        "everything, fp32": ("fp32", ()),
    }
    job = Job(Size.of(frames[0]), input_size)
    rows: list[dict[str, Any]] = []
    for name, variant in variants.items():
        candidate = Candidate(name, partial(CudaEngine, weights, torch.device(device), *variant))
        try:
            with closing(EngineChoice(weights, [candidate], job)) as engine:
                rows.append({"name": name, **_time(engine, input_size, frames, seconds)})
        except (EngineError, RuntimeError) as error:
            log.warning("%s", one_line(error))
            rows.append({"name": name, "error": one_line(error)})
    return rows


def _time(
    engine: EngineChoice, input_size: Size, frames: Sequence[Rgb], seconds: float
) -> dict[str, float]:
    latencies, count = [], 0
    with closing(Lane(engine, lambda _: input_size)) as lane:
        for rgb in for_a_while(frames, seconds / 2):
            began = time.perf_counter()
            lane.segment(rgb)
            latencies.append(time.perf_counter() - began)
        began = time.perf_counter()
        for rgb in for_a_while(frames, seconds / 2):
            last, count = lane.submit(rgb), count + 1  # it waits for a free slot
        last.result()
        rate = count / (time.perf_counter() - began)
    return {"median_ms": 1000 * statistics.median(latencies), "frames_per_second": rate}
