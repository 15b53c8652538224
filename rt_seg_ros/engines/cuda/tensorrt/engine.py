"""TensorRT, with another engine serving until a plan is built."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from weakref import WeakKeyDictionary

import torch

from rt_seg_ros.core.errors import EngineError, SettingError, one_line
from rt_seg_ros.engines.base import ClosedError, Engine, Job, Serving, Slot
from rt_seg_ros.engines.cuda.tensorrt.orders import Builder, Order
from rt_seg_ros.engines.cuda.tensorrt.plans import PlanEngine
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.hashes import weights_hash

log = logging.getLogger(__name__)


class TensorRtEngine(Engine):
    """A plan is built only for a size that a lane really uses, so not for the start-up check.

    With `wait`, such a size gets TensorRT or an error. Without, `meanwhile` serves it until the
    plan is ready, and for good if the build fails.
    """

    def __init__(
        self,
        meanwhile: Engine,
        weights: Weights,
        device: torch.device,
        precisions: Sequence[str],
        *,
        wait: bool,
    ) -> None:
        self._meanwhile, self._wait = meanwhile, wait
        self._order_for = partial(
            Order, weights, weights_hash(weights), device=device, precisions=tuple(precisions)
        )
        self._builder, self._closed = Builder(), False
        self._ordering, self._building = threading.Lock(), threading.Lock()
        self._plans: dict[Job, Future[PlanEngine]] = {}
        self._stop_gaps: WeakKeyDictionary[Slot, Job] = WeakKeyDictionary()
        self._has_started = False
        self._failures: dict[Job, str] = {}
        self._on_plans: WeakKeyDictionary[Slot, Engine] = WeakKeyDictionary()
        self.name, self.precision = meanwhile.name, meanwhile.precision

    def open_slots(self, job: Job) -> list[Slot]:
        must_wait, self._has_started = self._wait and self._has_started, True
        if must_wait or self._is_ready(job):
            try:
                engine = self._plan(job).result()
                slots = engine.open_slots(job)
            except Exception as error:
                if must_wait:  # an EngineError would only make way for another engine
                    raise SettingError(
                        f"TensorRT fails: {one_line(error)}; set engine to auto"
                    ) from error
                self._plans[job] = Future()
                self._give_up(job, error)
            else:
                self._on_plans.update(dict.fromkeys(slots, engine))
                log.info("Frames of %s now run with %s", job.frame_size, engine)
                return slots
        slots = self._meanwhile.open_slots(job)
        self._stop_gaps.update(dict.fromkeys(slots, job))
        return slots

    def serving(self, slot: Slot | None) -> Serving:
        if slot and slot in self._on_plans:
            return Serving(self._on_plans[slot])
        job = slot and self._stop_gaps[slot]
        return Serving(self._meanwhile, self._failures.get(job) if job else None)

    def is_outdated(self, slot: Slot) -> bool:
        job = self._stop_gaps.get(slot)
        if job is None:
            return False
        self._plan(job)
        return self._wait or self._is_ready(job)

    def close(self) -> None:
        self._closed = True
        self._builder.close()
        self._meanwhile.close()

    def _is_ready(self, job: Job) -> bool:
        plan = self._plans.get(job)
        return bool(plan and plan.done() and not plan.exception())

    def _plan(self, job: Job) -> "Future[PlanEngine]":
        with self._ordering:
            if job not in self._plans:
                self._plans[job] = Future()
                threading.Thread(
                    target=self._fetch, name="tensorrt", args=[job], daemon=True
                ).start()
            return self._plans[job]

    def _fetch(self, job: Job) -> None:
        try:
            with self._building:  # two builds would spoil each other's timings
                engine = self._load_or_build(self._order_for(job))
        except Exception as error:
            self._give_up(job, ClosedError() if self._closed else error)
        else:
            self._plans[job].set_result(engine)

    def _load_or_build(self, order: Order) -> PlanEngine:
        try:
            return self._load(order)
        except EngineError:  # absent, or damaged
            for path in order.files().values():
                path.unlink(missing_ok=True)
        log.info("TensorRT is building for frames of %s. It takes minutes, once", order.job[0])
        self._builder.build(order)
        return self._load(order)

    def _load(self, order: Order) -> PlanEngine:
        for precision, path in order.files().items():
            if path.exists():
                return PlanEngine(path.read_bytes(), order.weights.card, order.device, precision)
        raise EngineError("its build left no plan")

    def _give_up(self, job: Job, error: Exception) -> None:
        if not (self._wait or self._closed):
            self._failures[job] = (
                f"{self._meanwhile} serves frames of {job.frame_size} "
                f"instead of TensorRT: {one_line(error)}"
            )
            log.warning("Not using TensorRT: %s", self._failures[job])
        self._plans[job].set_exception(error)
