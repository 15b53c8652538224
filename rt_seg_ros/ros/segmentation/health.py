"""One camera's counts and rates, and what they mean. Times are time.monotonic's."""

import threading
from collections import Counter, deque
from dataclasses import dataclass
from enum import IntEnum
from statistics import quantiles
from typing import NamedTuple

_WINDOW = 3.0  # seconds
_SILENCE_ALLOWED = 1.0  # seconds
_DROPPED_ALLOWED = 0.2
_LATENCY_ALLOWED = 0.5  # seconds
_COUNTED = ("received", "published", "dropped", "rejected", "lost")


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class _Event(NamedTuple):
    time: float
    kind: str
    frames: int
    latency: float


@dataclass(frozen=True)
class Report:
    level: Level
    message: str
    values: dict[str, str]
    silent_for: float


class Health:
    def __init__(self, now: float, max_rate: float = 0.0) -> None:
        self._began = self._last_input = now
        self._max_rate = max_rate
        self._recent: deque[_Event] = deque()
        self._totals: Counter[str] = Counter()
        self._lock = threading.Lock()
        self.frame_age: float | None = None  # of the latest mask, by its header stamp
        self.rejection = ""  # the cause of the latest one

    def count(self, kind: str, now: float, count: int = 1, *, latency: float = 0.0) -> None:
        with self._lock:
            self._recent.append(_Event(now, kind, count, latency))
            self._totals[kind] += count
            self._last_input = now if kind == "received" else self._last_input

    def report(self, now: float) -> Report:
        with self._lock:
            while self._recent and self._recent[0].time < now - _WINDOW:
                self._recent.popleft()
            events, silent_for = list(self._recent), now - self._last_input
        recent = {kind: sum(e.frames for e in events if e.kind == kind) for kind in _COUNTED}
        latencies = [event.latency for event in events if event.kind == "published"]
        seconds = min(max(now - self._began, 1.0), _WINDOW)
        values = {
            "input_rate_hz": f"{recent['received'] / seconds:.1f}",
            "output_rate_hz": f"{recent['published'] / seconds:.1f}",
            **_percentiles(latencies),
            "frame_age_ms": "" if self.frame_age is None else f"{1000 * self.frame_age:.0f}",
            **{f"frames_{kind}": str(self._totals[kind]) for kind in _COUNTED},
        }
        level, message = self._judge(recent, seconds, silent_for, max(latencies, default=0))
        return Report(level, message, values, silent_for)

    def _judge(
        self, recent: dict[str, int], seconds: float, silent_for: float, worst_latency: float
    ) -> tuple[Level, str]:
        if silent_for > _SILENCE_ALLOWED:
            return Level.ERROR, f"no input for {silent_for:.0f} s"
        if recent["rejected"]:
            level = Level.WARN if recent["published"] else Level.ERROR
            return level, f"rejecting frames: {self.rejection}"
        at_limit = self._max_rate and recent["published"] + 1 >= 0.8 * self._max_rate * seconds
        if recent["dropped"] > _DROPPED_ALLOWED * recent["received"] and not at_limit:
            share = recent["dropped"] / max(recent["received"], 1)
            return Level.WARN, f"slow: {min(share, 1):.0%} of the frames get no mask"
        if recent["lost"]:
            return Level.WARN, "frames are lost before they reach the node; see the log"
        if worst_latency > _LATENCY_ALLOWED:
            return Level.WARN, f"slow: a mask took {worst_latency:.1f} s"
        return Level.OK, "OK"


def _percentiles(latencies: list[float]) -> dict[str, str]:
    cuts = quantiles(latencies * 2, n=100, method="inclusive") if latencies else []  # needs two
    return {f"latency_p{p}_ms": f"{1000 * cuts[p - 1]:.1f}" if cuts else "" for p in (50, 95, 99)}
