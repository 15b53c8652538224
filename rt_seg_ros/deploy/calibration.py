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
from rt_seg_ros.engines.self_check import SelfCheck, street, trial_job
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.input_sizes import InputSizes

Verdict = Callable[[Callable[[Rgb], Mask]], bool]  # on a way to segment frames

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
    is_accurate: Verdict = lambda _: True,
) -> Calibration:
    """Ranges with which int8 changes at most `max_changed` percent of each camera's pixels.

    Every third frame is kept aside to judge that. Until it holds, the self-check passes and
    `is_accurate` agrees, ever more of the most sensitive layers get no range, and stay in float.
    """
    if weights.card.measures_own_ranges:
        return Calibration({}, {})
    size_for = input_size_for or InputSizes(weights.card, None)
    judge = _Judge(
        weights, {name: each[::3] for name, each in cameras.items()}, size_for, max_changed
    )
    measured = [
        rgb
        for frames in cameras.values()
        for n, rgb in enumerate(frames)
        if n % 3 or len(frames) < 2
    ]

    def images(frames: Sequence[Rgb]) -> Iterator[Tensor]:
        for rgb in frames:
            yield network_input(torch.from_numpy(rgb.copy()), weights.card, size_for(Size.of(rgb)))

    ranges = measure_ranges(weights.network, images(measured))
    if (found := judge(ranges, is_accurate)).ranges:
        return found
    if not judge.passed_self_check:  # ranges from dull scenes clip the street that it uses
        needed = measure_ranges(weights.network, images([street(judge.trial.frame_size)]))
        ranges = {name: _spanning(*ranges[name], *needed[name]) for name in ranges}
        if (found := judge(ranges, is_accurate)).ranges:
            return found
    some = measured[:: math.ceil(len(measured) / _SENSITIVITY_FRAMES)]
    ranked, spared = by_sensitivity(weights.network, ranges, images(some)), 1
    while spared < len(ranked) and not found.ranges:
        found = judge({name: ranges[name] for name in ranked[spared:]}, is_accurate)
        spared *= 2
    return _with_layers_taken_back(found, ranges, judge, is_accurate)


class _Judge:
    """Tries ranges on the frames that were kept aside."""

    def __init__(
        self,
        weights: Weights,
        cameras: Mapping[str, Sequence[Rgb]],
        size_for: Callable[[Size], Size],
        max_changed: float,
    ) -> None:
        self._weights, self._cameras, self._size_for = weights, cameras, size_for
        self._max_changed, self.trial = max_changed, trial_job(size_for)
        self.passed_self_check = False  # with the latest ranges
        with closing(Lane(OpenVinoEngine(weights, "fp32"), size_for)) as lane:
            self._exact = {
                name: [lane.segment(rgb).mask for rgb in frames] for name, frames in cameras.items()
            }

    def __call__(self, ranges: Int8Ranges, is_accurate: Verdict = lambda _: True) -> Calibration:
        engine = OpenVinoEngine(self._weights.with_int8_ranges(ranges), "int8")
        self.passed_self_check = _passes_self_check(engine, self._weights, self.trial)
        with closing(Lane(engine, self._size_for)) as lane:
            changed = {
                name: _changed(lane, frames, self._exact[name])
                for name, frames in self._cameras.items()
            }
            holds = (
                self.passed_self_check
                and max(changed.values()) <= self._max_changed
                and is_accurate(lambda rgb: lane.segment(rgb).mask)
            )
        return Calibration(ranges if holds else {}, changed)


def _with_layers_taken_back(
    found: Calibration, every: Int8Ranges, judge: _Judge, is_accurate: Verdict
) -> Calibration:
    """The ranking is rough, and each layer that stays in float without need costs much time."""
    ranges, spared = found.ranges, sorted(every.keys() - found.ranges.keys())
    for name in spared if 1 < len(spared) <= _MOST_RETRIED else ():
        ranges = judge(ranges | {name: every[name]}).ranges or ranges
    faster = found if ranges == found.ranges else judge(ranges, is_accurate)
    return faster if faster.ranges else found


def _spanning(*values: float) -> tuple[float, float]:
    return min(values), max(values)


def _changed(lane: Lane, frames: Sequence[Rgb], exact: Sequence[Mask]) -> float:
    pairs = zip(frames, exact, strict=True)
    return 100 * fmean((lane.segment(rgb).mask != mask).mean() for rgb, mask in pairs)


def _passes_self_check(engine: Engine, weights: Weights, job: Job) -> bool:
    try:
        SelfCheck(weights).open_slots(engine, job)
    except EngineError:
        return False
    return True
