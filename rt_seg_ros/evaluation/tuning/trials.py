"""Times and scores candidates until the budget's limit is found, or the time is up."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from itertools import cycle, islice

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.comparison import Comparison
from rt_seg_ros.evaluation.mask_sources import Offline
from rt_seg_ros.evaluation.timeline import percentiles
from rt_seg_ros.evaluation.tuning.candidates import Candidate
from rt_seg_ros.evaluation.tuning.sample import Sample
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.images.view import cropped

_TIMINGS, _SECONDS_OF_TIMING = 100, 2.0  # whichever comes first; scoring adds one per frame
_SECONDS_TO_SCORE_A_MISS = 8
_MOST_TRIALS = 7  # per weights
_BELOW_THE_LIMIT = 2  # smaller sizes that are tried too, as accuracy does not always rise

log = logging.getLogger(__name__)


class Trials:
    def __init__(
        self, comparison: Comparison, sample: Sample, budget_ms: float, crop_bottom: float
    ) -> None:
        self.comparison, self._sample, self._budget_ms = comparison, sample, budget_ms
        self._crop_bottom = crop_bottom
        self.settings: list[ModelSettings] = []  # of each of the comparison's runs
        self.fastest = math.inf, ""  # its latency and name, also if it was too slow to score
        self.ran_out_of_time = False

    def run(self, candidates: Sequence[Candidate], deadline: float) -> None:
        """Each candidate gets an equal share of the time left until `deadline`."""
        for number, candidate in enumerate(candidates):
            share = (deadline - time.monotonic()) / (len(candidates) - number)
            self._try_sizes(candidate, time.monotonic() + share)

    def best(self, score: str) -> int | None:
        """The index of the run with the highest `score` among those that fit."""
        runs = self.comparison.runs
        fitting = [n for n, run in enumerate(runs) if run["latency_ms"]["p95"] <= self._budget_ms]
        return max(
            fitting, key=lambda n: (runs[n][score], -runs[n]["latency_ms"]["p95"]), default=None
        )

    def _try_sizes(self, candidate: Candidate, deadline: float) -> None:
        latencies: dict[Size, float] = {}
        seconds, last = 0.0, candidate.sizes[-1]
        while size := next_size(
            candidate.sizes, candidate.default_size, latencies, self._budget_ms
        ):
            began = time.monotonic()
            frames_more = len(self._sample.frames) * latencies.get(last, 0) / 1000
            expected = seconds + frames_more * (math.prod(size) / math.prod(last) - 1)
            if latencies and began + expected > deadline:
                self.ran_out_of_time = True
                return
            try:
                latencies[size] = self._try(candidate.settings._replace(input_size=size))
            except EngineError as error:
                if not latencies:
                    raise
                log.warning("Leaving out %s at %s: %s", candidate.settings.weights, size, error)
                candidate = candidate._replace(sizes=[n for n in candidate.sizes if n != size])
            else:
                seconds, last = time.monotonic() - began, size

    def _try(self, settings: ModelSettings) -> float:
        """The 95th percentile of its latency."""
        source = Offline(settings, self._crop_bottom)
        with source.segmenter:
            timings = self._time(source)
            latency = percentiles(timings)
            seconds_to_score = latency["median"] / 1000 * self._sample.count
            if latency["median"] <= self._budget_ms or seconds_to_score < _SECONDS_TO_SCORE_A_MISS:
                run = self.comparison.add(source)
                latency = percentiles(timings + run["timeline"]["latency_ms"])
                run |= {"latency_ms": latency, "labels_without_frame": 0}
                self.settings.append(settings)
        self.fastest = min(self.fastest, (latency["p95"], source.name))
        return latency["p95"]

    def _time(self, source: Offline) -> list[float]:
        shown = (cropped(frame.rgb, self._crop_bottom) for frame in cycle(self._sample.frames))
        timings: list[float] = []
        for rgb in islice(shown, _TIMINGS):
            source.timed(Samples.of(rgb))
            timings.append(source.milliseconds)
            if sum(timings) > 1000 * _SECONDS_OF_TIMING:
                break
        return timings


def next_size(
    sizes: Sequence[Size], default: Size, latencies: Mapping[Size, float], budget_ms: float
) -> Size | None:
    """First closes in on the largest size that fits, then tries those that might beat it.

    Each takes seconds to prepare. `sizes` rise, and `latencies` are those so far, in order.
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
