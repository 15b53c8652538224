"""One camera's counts and rates, and what they mean. Times are time.monotonic's."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from statistics import fmean, quantiles
from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.ros.levels import STUCK, UNSURE, Level

_WINDOW = 3.0  # seconds
_SILENCE_ALLOWED = 1.0  # seconds
_UNANSWERED_ALLOWED = 2.0  # seconds
_DROPPED_ALLOWED = 0.2
_LATENCY_ALLOWED = 0.5  # seconds
# "Far above" the usual share is beyond both. It stops a vehicle, and real streets reach 0.14 more.
_UNSURE_FACTOR, _UNSURE_MARGIN = 2.5, 0.2
_UNSURE_FRAMES = 3  # the latest ones, which show a sudden change
_COUNTED = ("received", "published", "dropped", "rejected", "lost", "blind")
_STUCK_SECONDS, _STUCK_FRAMES = 2.0, 4
_SAMPLE_STEP = 997  # bytes; a prime, so that it reaches every column and channel


class _Event(NamedTuple):
    time: float
    kind: str
    frames: int
    latency: float


class _Recent(NamedTuple):
    """Of the last `seconds`."""

    seconds: float
    frames: "Counter[str]"
    latencies: list[float]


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
        self._events: deque[_Event] = deque()
        self._totals: Counter[str] = Counter()
        self._latest: dict[str, float] = {}  # the time of each kind of event
        self._unsure: deque[tuple[float, float]] = deque()  # times and shares
        self._lock = threading.Lock()
        self._unanswered_since: float | None = None
        self._is_blind, self._blindness = False, ""
        self.frame_age: float | None = None  # of the latest mask, by its header stamp
        self.rejection = ""  # the cause of the latest one
        self.stuck: str | None = None  # what the camera repeats
        self.on_seen: Callable[[], None] = lambda: None

    def count(self, kind: str, now: float, count: int = 1, *, latency: float = 0.0) -> None:
        with self._lock:
            self._events.append(_Event(now, kind, count, latency))
            self._totals[kind] += count
            self._latest[kind] = now
            if kind == "received":
                self._last_input = now
                if self._unanswered_since is None:
                    self._unanswered_since = now
            elif kind == "published":
                self._unanswered_since = None

    def saw(self, now: float, unsure_share: float | None) -> None:
        self._is_blind = False
        if unsure_share is not None:
            with self._lock:
                self._unsure.append((now, unsure_share))
        self.on_seen()

    def was_blind(self, now: float, cause: str) -> None:
        self._is_blind, self._blindness = True, cause
        self.count("blind", now)

    def report(
        self, now: float, usual_unsure: float | None = None, fallback: str | None = None
    ) -> Report:
        """`usual_unsure` is the share of unsure pixels that the weights showed in validation.

        `fallback` says why a slower engine serves this camera.
        """
        recent, unsure = self._recent(now), self._unsure_shares(now)
        values = {
            "input_rate_hz": f"{recent.frames['received'] / recent.seconds:.1f}",
            "output_rate_hz": f"{recent.frames['published'] / recent.seconds:.1f}",
            **_percentiles(recent.latencies),
            "frame_age_ms": "" if self.frame_age is None else f"{1000 * self.frame_age:.0f}",
            "unsure_share": f"{fmean(unsure):.3f}" if unsure else "",
            **{f"frames_{kind}": str(self._totals[kind]) for kind in _COUNTED},
        }
        error = self._error(now, recent)
        doubt = " | ".join(self.doubts(now, usual_unsure).values())
        warning = " | ".join(filter(None, [doubt or self._shortfall(recent), fallback]))
        level = Level.ERROR if error else Level.WARN if warning else Level.OK
        return Report(level, error or warning or "OK", values, now - self._last_input)

    def doubts(self, now: float, usual: float | None) -> dict[str, str]:
        """By kind. Masks go out, but may not show the road as it is."""
        doubts, since = {}, now - _WINDOW
        if self._latest.get("rejected", -inf) >= since:
            doubts["rejected"] = f"rejecting frames: {self.rejection}"
        if stuck := self.stuck:
            doubts[STUCK] = f"stuck: the camera has sent {stuck}"
        if self._latest.get("blind", -inf) >= since:
            doubts["blind"] = f"blind at times: {self._blindness}"
        shares = self._unsure_shares(now) or [0.0]
        unsure = max(fmean(shares), fmean(shares[-_UNSURE_FRAMES:]))
        if usual is not None and unsure > max(_UNSURE_FACTOR * usual, usual + _UNSURE_MARGIN):
            doubts[UNSURE] = (
                f"unsure of {unsure:.0%} of the pixels, against {usual:.0%} in validation; "
                "these weights may not suit the scene"
            )
        return doubts

    def _recent(self, now: float) -> _Recent:
        with self._lock:
            while self._events and self._events[0].time < now - _WINDOW:
                self._events.popleft()
            events = list(self._events)
        frames: Counter[str] = Counter()
        for event in events:
            frames[event.kind] += event.frames
        latencies = [event.latency for event in events if event.kind == "published"]
        seconds = min(max(now - self._began, 1.0), _WINDOW)
        return _Recent(seconds, frames, latencies)

    def _unsure_shares(self, now: float) -> list[float]:
        with self._lock:
            while self._unsure and self._unsure[0][0] < now - _WINDOW:
                self._unsure.popleft()
            return [share for _, share in self._unsure]

    def _error(self, now: float, recent: _Recent) -> str | None:
        if now - self._last_input > _SILENCE_ALLOWED:
            return f"no input for {now - self._last_input:.0f} s"
        if recent.frames["rejected"] and not recent.frames["published"]:
            return f"rejecting frames: {self.rejection}"
        since = self._unanswered_since
        pause = 1 / self._max_rate if self._max_rate else 0
        if since is not None and now - since > _UNANSWERED_ALLOWED + pause:
            return f"frames arrive, but there has been no mask for {now - since:.0f} s"
        return f"blind: {self._blindness}" if self._is_blind else None

    def _shortfall(self, recent: _Recent) -> str | None:
        frames, limit = recent.frames, self._max_rate * recent.seconds
        at_limit = limit and frames["published"] + 1 >= 0.8 * limit
        if frames["dropped"] > _DROPPED_ALLOWED * frames["received"] and not at_limit:
            share = frames["dropped"] / max(frames["received"], 1)
            return f"slow: {min(share, 1):.0%} of the frames get no mask"
        if frames["lost"]:
            return "frames are lost before they reach the node; see the log"
        if (worst := max(recent.latencies, default=0)) > _LATENCY_ALLOWED:
            return f"slow: a mask took {worst:.1f} s"
        return None


def _percentiles(latencies: list[float]) -> dict[str, str]:
    cuts = quantiles(latencies * 2, n=100, method="inclusive") if latencies else []  # needs two
    return {f"latency_p{p}_ms": f"{1000 * cuts[p - 1]:.1f}" if cuts else "" for p in (50, 95, 99)}


class _Repetition:
    def __init__(self, now: float) -> None:
        self._since, self._frames = now, 0

    def again(self, now: float) -> str | None:
        """How long it has lasted, once that is too long."""
        self._frames += 1
        is_long = now - self._since >= _STUCK_SECONDS and self._frames >= _STUCK_FRAMES
        return f"for {now - self._since:.0f} s" if is_long else None


class StuckWatch:
    """Notices a driver that repeats one frame, which looks like a world that stands still."""

    def __init__(self) -> None:
        self._stamp: int | None = None
        self._first = np.empty(0, np.uint8)  # the bytes that the later frames seem to repeat
        self._same_stamp, self._same_bytes = _Repetition(0.0), _Repetition(0.0)
        self._compared_at = 0.0

    def __call__(self, message: Any, now: float) -> str | None:
        """What the camera has been repeating up to this message."""
        if stamp_of(message) != self._stamp:
            self._stamp, self._same_stamp = stamp_of(message), _Repetition(now)
        data = np.frombuffer(message.data, np.uint8)
        step = _SAMPLE_STEP
        if now - self._compared_at >= _STUCK_SECONDS:  # all the bytes take too long for every frame
            step, self._compared_at = 1, now
        if not np.array_equal(data[::step], self._first[::step]):
            self._first, self._same_bytes, self._compared_at = data, _Repetition(now), now
        picture, stamp = self._same_bytes.again(now), self._same_stamp.again(now)
        return f"the same picture {picture}" if picture else stamp and f"the same stamp {stamp}"
