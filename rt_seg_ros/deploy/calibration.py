"""Finds int8 ranges for a network, and the layers that must stay in float."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy.ranges import by_sensitivity, measure_ranges
from rt_seg_ros.engines.base import Engine, Job
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
from rt_seg_ros.engines.reference import network_input
from rt_seg_ros.engines.self_check import open_checked_slots, street, trial_job
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.input_sizes import InputSizes

Segment = Callable[[Rgb], Mask]

_SENSITIVITY_FRAMES = 6
_MOST_RETRIED = 8  # layers


class Calibration(NamedTuple):
    ranges: Int8Ranges  # empty if int8 is never accurate enough
    changed: dict[str, float]  # per camera, the percentage of pixels that get another class


def calibrate(
    weights: Weights,
    cameras: Mapping[str, Sequence[Rgb]],
    *,
    input_size_for: Callable[[Size], Size] | None = None,
    max_changed: float = 2.0,
    is_accurate: Callable[[Segment], bool] = lambda _: True,
) -> Calibration:
    """Ranges with which int8 changes at most `max_changed` percent of each camera's pixels.

    Every third frame is kept aside to judge that. Until it holds, the self-check passes and
    `is_accurate` agrees, ever more of the most sensitive layers get no range, and stay in float.
    """
    size_for = input_size_for or InputSizes(weights.card, None)
    judged = {name: frames[::3] for name, frames in cameras.items()}
    measured = [
        rgb
        for frames in cameras.values()
        for n, rgb in enumerate(frames)
        if n % 3 or len(frames) < 2
    ]
    with closing(Lane(OpenVinoEngine(weights, "fp32"), size_for)) as lane:
        exact = {name: [lane.segment(rgb).mask for rgb in judged[name]] for name in cameras}

    def images(frames: Sequence[Rgb]) -> Iterator[Tensor]:
        for rgb in frames:
            yield network_input(torch.from_numpy(rgb.copy()), weights.card, size_for(Size.of(rgb)))

    def ever_fewer(ranges: Int8Ranges) -> Iterator[Int8Ranges]:
        yield ranges
        some = measured[:: math.ceil(len(measured) / _SENSITIVITY_FRAMES)]
        ranked, spared = by_sensitivity(weights.network, ranges, images(some)), 1
        while spared < len(ranked):
            yield {name: ranges[name] for name in ranked[spared:]}
            spared *= 2

    def engine_with(ranges: Int8Ranges) -> Engine:
        return OpenVinoEngine(weights.with_int8_ranges(ranges), "int8")

    trial, ranges = trial_job(size_for), measure_ranges(weights.network, images(measured))
    if not _passes_self_check(engine_with(ranges), weights, trial):
        # Ranges from dull scenes clip the street on which every engine is checked.
        needed = measure_ranges(weights.network, images([street(trial.frame_size)]))
        ranges = {name: _spanning(*ranges[name], *needed[name]) for name in ranges}

    def judge(ranges: Int8Ranges, is_accurate: Callable[[Segment], bool]) -> Calibration:
        engine = engine_with(ranges)
        with closing(Lane(engine, size_for)) as lane:
            changed = {name: _changed(lane, judged[name], exact[name]) for name in cameras}
            holds = (
                max(changed.values()) <= max_changed
                and _passes_self_check(engine, weights, trial)
                and is_accurate(lambda rgb: lane.segment(rgb).mask)
            )
        return Calibration(ranges if holds else {}, changed)

    for fewer in ever_fewer(ranges):
        if (found := judge(fewer, is_accurate)).ranges:
            break
    if not 1 < len(ranges) - len(found.ranges) <= _MOST_RETRIED:
        return found
    # The ranking is rough, and each layer that stays in float without need costs much time.
    for name in sorted(ranges.keys() - found.ranges.keys()):
        fewer = judge(fewer | {name: ranges[name]}, lambda _: True).ranges or fewer
    faster = judge(fewer, is_accurate)
    return faster if faster.ranges else found


def _spanning(*values: float) -> tuple[float, float]:
    return min(values), max(values)


def _changed(lane: Lane, frames: Sequence[Rgb], exact: Sequence[Mask]) -> float:
    pairs = zip(frames, exact, strict=True)
    return 100 * fmean((lane.segment(rgb).mask != mask).mean() for rgb, mask in pairs)


def _passes_self_check(engine: Engine, weights: Weights, job: Job) -> bool:
    try:
        open_checked_slots(engine, weights, job)
    except EngineError:
        return False
    return True
