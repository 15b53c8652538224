"""The first of several engines that passes its self-check, at every size that it is given."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakSet

from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.engines.base import ClosedError, Engine, Job, Slot
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.self_check import open_checked_slots
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.weights.card import Weights

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    label: str
    build: Callable[[], Engine]


class _Closed(Engine):
    def __init__(self, engine: Engine) -> None:
        self.name, self.precision, self.device = engine.name, engine.precision, engine.device

    def open_slots(self, job: Job) -> list[Slot]:
        raise ClosedError


class EngineChoice:
    """An engine that fails at a later size gives way to the next candidate, in every lane."""

    def __init__(self, weights: Weights, candidates: Sequence[Candidate], first_job: Job) -> None:
        self._weights, self._candidates = weights, candidates
        self._cache = DiskCache(weights)
        self._opening = threading.Lock()
        self._passed: set[Job] = set()
        self._current_slots: WeakSet[Slot] = WeakSet()
        self.engine, self._first_slots = self._first_that_passes(first_job, start=0)
        self._first_job = first_job

    def open_slots(self, job: Job) -> list[Slot]:
        with self._opening:
            slots, self._first_slots = self._first_slots, []
            if job != self._first_job or not slots or self.engine.is_outdated(slots[0]):
                slots = self._open_new_slots(job)
            self._current_slots.update(slots)
            return slots

    def is_outdated(self, slot: Slot) -> bool:
        return slot not in self._current_slots or self.engine.is_outdated(slot)

    def close(self) -> None:
        """Frees the weights. `engine` still says what ran."""
        running, self.engine = self.engine, _Closed(self.engine)
        running.close()
        self._candidates, self._first_slots = (), []
        self._weights = replace(self._weights, network=Network())

    def _open_new_slots(self, job: Job) -> list[Slot]:
        if job in self._passed or isinstance(self.engine, _Closed):
            return self.engine.open_slots(job)
        try:
            slots = open_checked_slots(self.engine, self._weights, job, self._cache)
        except (EngineError, RuntimeError) as error:  # torch and OpenVINO raise the latter
            failed, failure = self.engine, self._failure(self._rank, job, error)
            self.engine, slots = self._first_that_passes(job, self._rank + 1, failure)
            failed.close()
        self._passed.add(job)
        return slots

    def _first_that_passes(
        self, job: Job, start: int, failure: str = ""
    ) -> tuple[Engine, list[Slot]]:
        for rank in range(start, len(self._candidates)):
            if failure:
                log.warning("Not using %s", failure)
            engine = None
            try:
                engine = self._candidates[rank].build()
                slots = open_checked_slots(engine, self._weights, job, self._cache)
            except (EngineError, RuntimeError) as error:
                failure = self._failure(rank, job, error)
                if engine:
                    engine.close()
            else:
                self._rank, self._passed, self._current_slots = rank, {job}, WeakSet()
                # As text: a handler that keeps its records would keep the engine alive.
                log.info("Running %s with %s", self._weights.card.model, str(engine))
                return engine, slots
        raise EngineError(
            f"no engine that the settings allow passed its self-check; the last was {failure}"
        )

    def _failure(self, rank: int, job: Job, error: Exception) -> str:
        return f"{self._candidates[rank].label}: {one_line(error)} (input {job.input_size})"
