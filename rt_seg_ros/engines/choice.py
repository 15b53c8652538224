"""For each size, the first of several engines that passes its self-check there."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rt_seg_ros.core.errors import EngineError, SettingError, one_line
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.engines.base import (
    ClosedEngine,
    ClosedError,
    Engine,
    Job,
    NotFiniteError,
    RefusedSizeError,
    Serving,
    Slot,
)
from rt_seg_ros.engines.devices import return_free_memory
from rt_seg_ros.engines.self_check import DisagreementError, SelfCheck
from rt_seg_ros.weights.card import Weights

_LONGEST_PAUSE = 600  # seconds between two tries
_MEMORY_SIGNS = ("out of memory", "alloc_failed", "bad_alloc", "allocate")

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    label: str
    build: Callable[[], Engine]


@contextmanager
def importing_openvino() -> Iterator[None]:
    try:
        with importing_optional():
            yield
    except ImportError as error:
        raise EngineError(
            f"openvino cannot be imported ({error}); docs/install.md adds it"
        ) from error


class _Setback(NamedTuple):
    """A candidate's failure at one job."""

    cause: str = ""
    tries: int = 0
    retry_at: float = 0

    def after(self, cause: str, *, may_pass: bool) -> "_Setback":
        pause = min(2**self.tries - 1, _LONGEST_PAUSE) if may_pass else math.inf
        return _Setback(cause, self.tries + 1, time.monotonic() + pause)


class _Origin(NamedTuple):
    rank: int
    job: Job
    fallback: str | None


class EngineChoice:
    """A failure holds for its size only, and unless the result was wrong, only for a while.

    What fails at the trial job is ruled out, as this machine cannot run it. A lack of memory is
    the exception.
    """

    def __init__(self, weights: Weights, candidates: Sequence[Candidate], trial: Job) -> None:
        self._candidates = dict(enumerate(candidates))
        self._check: SelfCheck | None = SelfCheck(weights, cached=True)
        self._opening = threading.Lock()
        self._engines: dict[int, Engine] = {}
        self._setbacks: dict[tuple[int, Job], _Setback] = {}
        self._origins: WeakKeyDictionary[Slot, _Origin] = WeakKeyDictionary()
        self._trial_slots = self._open(trial, is_trial=True)
        self.engine = self.serving(self._trial_slots[0]).engine  # that of the latest frame
        # As text: a handler that keeps its records would keep the engine alive.
        log.info("Running %s with %s", weights.card.model, str(self.engine))

    def open_slots(self, job: Job) -> list[Slot]:
        with self._opening:
            slots = self._open(job)
            self._trial_slots = []  # only now, as the new ones may share their compiled graph
            return slots

    def serving(self, slot: Slot | None) -> Serving:
        origin = slot and self._origins[slot]
        if not origin or not (engine := self._engines.get(origin.rank)):
            return Serving(self.engine)
        self.engine, fallback = engine.serving(slot)
        return Serving(self.engine, origin.fallback or fallback)

    def is_outdated(self, slot: Slot) -> bool:
        rank, job, _ = self._origins[slot]
        better = [each for each in self._candidates if each < rank and self._is_due(each, job)]
        engine = self._engines.get(rank)
        return bool(better or (engine and engine.is_outdated(slot)))

    def close(self) -> None:
        """Frees the weights. `engine` still says what ran."""
        engines, self._engines, self._check = self._engines, {}, None
        self.engine, self._candidates, self._trial_slots = ClosedEngine(self.engine), {}, []
        for engine in engines.values():
            engine.close()

    def _open(self, job: Job, *, is_trial: bool = False) -> list[Slot]:
        if not (check := self._check):
            raise ClosedError
        failures: list[tuple[int, str]] = []
        news, open_checked = "", partial(check.open_slots, job=job, is_trial=is_trial)
        for rank in list(self._candidates):
            if news:
                log.warning("Not using %s", news)
            is_new = (rank, job) not in self._setbacks
            if self._is_due(rank, job) and (slots := self._try(rank, job, open_checked)):
                fallback = None
                if causes := [cause for each, cause in failures if each in self._candidates]:
                    serves = f"{self._engines[rank]} serves frames of {job.frame_size}"
                    fallback = f"{serves} instead of {causes[0]}"
                self._origins.update(dict.fromkeys(slots, _Origin(rank, job, fallback)))
                return_free_memory()
                return slots
            failures.append((rank, cause := self._setbacks[rank, job].cause))
            news = cause if is_new else ""
            if is_trial and not any(sign in cause.lower() for sign in _MEMORY_SIGNS):
                del self._candidates[rank]
        none = "no engine that the settings allow passed its self-check"
        if is_trial:
            raise EngineError(f"{none}; the last was {cause}")
        raise RefusedSizeError(f"{none} for frames of {job.frame_size}; the last was {cause}")

    def _is_due(self, rank: int, job: Job) -> bool:
        return self._setbacks.get((rank, job), _Setback()).retry_at <= time.monotonic()

    def _try(self, rank: int, job: Job, open_checked: Callable[[Engine], list[Slot]]) -> list[Slot]:
        (label, build), engine = self._candidates[rank], self._engines.get(rank)
        try:
            slots = open_checked(engine := engine or build())
        except Exception as error:  # those of the runtimes and of a network share no base
            if engine and rank not in self._engines:
                engine.close()
            if isinstance(error, SettingError):
                raise
            cause = "out of memory" if isinstance(error, MemoryError) else one_line(error)
            self._setbacks[rank, job] = self._setbacks.get((rank, job), _Setback()).after(
                f"{label}: {cause or repr(error)} (input {job.input_size})",
                may_pass=not isinstance(error, DisagreementError | NotFiniteError),
            )
            return []
        self._engines[rank] = engine
        if self._setbacks.pop((rank, job), None):
            log.info("Frames of %s now run with %s", job.frame_size, str(engine))
        return slots
