"""A lane's slots, for each frame size that it has seen lately."""

import logging
import math
import threading
import time
from collections import deque
from queue import SimpleQueue
from typing import Protocol

from rt_seg_ros.core.errors import one_line
from rt_seg_ros.engines.base import ClosedEngine, ClosedError, Job, Serving, Slot

SIZES_KEPT = 16
_PIXELS_KEPT = 40_000_000  # in all their frames: a GPU's buffers grow with them
_SECONDS_TO_RENEW_AGAIN = 60

log = logging.getLogger(__name__)


class SlotSource(Protocol):
    """An engine, or a choice of engines."""

    def open_slots(self, job: Job) -> list[Slot]: ...

    def serving(self, slot: Slot | None) -> Serving: ...

    def is_outdated(self, slot: Slot) -> bool: ...


class SlotPool:
    """The slots of one job."""

    def __init__(self, slots: list[Slot]) -> None:
        self.first = slots[0]
        self.broken = False
        self.renewable_at = 0.0
        self.successor: SlotPool | None = None
        self._free: SimpleQueue[Slot] = SimpleQueue()
        for slot in slots:
            self.give_back(slot)

    def take(self) -> Slot | None:
        """Waits for a free slot. None if the pool broke meanwhile."""
        slot = self._free.get()
        return None if self.broken else slot

    def give_back(self, slot: Slot) -> None:
        self._free.put(slot)


class SlotPools:
    """For one thread at a time, except for `close`."""

    def __init__(self, engine: SlotSource) -> None:
        self._engine: SlotSource | None = engine
        self._pools: dict[Job, SlotPool] = {}  # the least recently used first
        self._dropped: deque[Job] = deque(maxlen=16 * SIZES_KEPT)
        self._has_warned = False
        self.serving = engine.serving(None)  # the latest frame

    def __getitem__(self, job: Job) -> SlotPool:
        engine, pools = self._engine, self._pools
        if engine is None:
            raise ClosedError
        pool = pools.pop(job, None)
        pool = pool and (pool.successor or pool)
        if not pool or pool.broken:
            self._make_room(job)
            pool = SlotPool(engine.open_slots(job))
        elif pool.renewable_at <= time.monotonic() and engine.is_outdated(pool.first):
            pool.renewable_at = math.inf
            threading.Thread(target=_renew, args=(pool, engine, job), name="renewing").start()
        pools[job], self.serving = pool, engine.serving(pool.first)
        return pool

    def close(self) -> None:
        self._engine, self._pools = None, {}
        self.serving = Serving(ClosedEngine(self.serving.engine))

    def _make_room(self, job: Job) -> None:
        if job in self._dropped and not self._has_warned:
            self._has_warned = True
            log.warning(
                "Frames come in more sizes than the %d that stay prepared, so many must wait "
                "while their size is prepared again; give them fewer sizes",
                len(self._pools),
            )
        pools = self._pools
        while pools and (
            len(pools) >= SIZES_KEPT
            or sum(math.prod(each.frame_size) for each in (job, *pools)) > _PIXELS_KEPT
        ):
            self._dropped.append(oldest := next(iter(pools)))
            del pools[oldest]


def _renew(pool: SlotPool, engine: SlotSource, job: Job) -> None:
    """The old slots serve meanwhile, and go on if this fails."""
    try:
        pool.successor = SlotPool(engine.open_slots(job))
    except ClosedError:
        pass
    except Exception as error:
        pool.renewable_at = time.monotonic() + _SECONDS_TO_RENEW_AGAIN
        log.warning("Not changing engines for frames of %s: %s", job.frame_size, one_line(error))
