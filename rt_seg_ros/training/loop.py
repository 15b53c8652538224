"""Takes a learner through a recipe's steps, with checkpoints, progress and validation."""

import logging
import math
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from rt_seg_ros.core.classes import OBSTACLE, Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.training.checkpoints import CHECKPOINT, claiming, read_state
from rt_seg_ros.training.pictures import draw_curves
from rt_seg_ros.training.processes import ALONE, Processes
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.trainer import Trainer

_STEPS_BETWEEN_FITS, _STEPS_TIMED = 10, 40

log = logging.getLogger(__name__)


@dataclass
class Run:
    """With `seconds`, which count over all its starts, the recipe's steps are only a limit."""

    recipe: Recipe
    out: Path
    device: torch.device
    processes: Processes = ALONE
    seconds: float = math.inf
    began: float = field(default_factory=time.monotonic)
    steps_on_unknown_data: int = 0
    _earlier: dict[str, Any] | None = None
    _seconds_before: float = 0
    _data: Sequence[str] = ()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Claims the folder, and reads the checkpoint in it."""
        leads, path = self.processes.leads, self.out / CHECKPOINT
        with claiming(self.out) if leads else nullcontext():
            state = read_state(path) if leads and path.exists() else None
            if state := self.processes.from_leader(state):
                self._earlier, self._seconds_before = state, state["seconds"]
                self.steps_on_unknown_data = state["steps_on_unknown_data"]
            yield

    def bind_to(self, data: Sequence[str]) -> None:
        """A result credits the data of its last start, so no earlier one may have had any other."""
        self._data, path = list(data), self.out / CHECKPOINT
        if self._earlier and self._earlier["data"] is None:
            log.warning("%s does not record its data; resuming as if it were the same", path)
        elif self._earlier and self._earlier["data"] != self._data:
            raise SettingError(
                f"{path} was trained on other data; choose another --out. To go on from that run, "
                f"add --weights {self.out / 'weights.safetensors'}"
            )

    def own_classes(self, classes: Classes) -> Classes:
        """The bundled weights may have gained `obstacle` since this run started from them."""
        without = tuple(each for each in classes if each != OBSTACLE)
        is_older = self._earlier and self._earlier["classes"] == [each.name for each in without]
        return without if is_older else classes

    def deadline(self, share: float) -> float:
        """When this share of the time left to this start is over, on the monotonic clock."""
        return self.began + share * (self.seconds - self._seconds_before)

    def train(self, trainer: Trainer, validate: Callable[[], float], finishing_steps: int) -> None:
        """Carries on from the checkpoint, if there is one. The last step is not validated.

        What follows takes as long as `finishing_steps`, however busy the machine is.
        """
        limit = self._resume(trainer)
        clock = deque([time.monotonic()], _STEPS_TIMED)
        is_silent = not self.processes.leads
        bar: Any = tqdm(total=trainer.recipe.steps, initial=trainer.step, disable=is_silent)
        with bar, _deferring_signals() as received:
            while trainer.step < trainer.recipe.steps:
                bar.set_postfix(loss=f"{trainer.advance():.2f}", refresh=False)
                clock.append(time.monotonic())
                if self.seconds < math.inf and trainer.step % _STEPS_BETWEEN_FITS == 0:
                    bar.total = self._fit_steps(trainer, clock, finishing_steps, limit)
                bar.update()
                is_stopped = self.processes.any(bool(received))
                if self.processes.leads:
                    self._keep_records(trainer, validate, bar, is_stopped)
                if is_stopped:
                    bar.write(f"Step {trainer.step} is saved")
                    raise KeyboardInterrupt

    def _resume(self, trainer: Trainer) -> int:
        """Gives the most steps that a time limit may allow."""
        state, self._earlier, limit = self._earlier, None, self.recipe.steps
        if state is None:
            return limit
        trainer.resume(state, self.out / CHECKPOINT)
        if self.seconds < math.inf:
            steps, has_time = state["recipe"]["steps"], self.seconds > self._seconds_before
            if trainer.step >= steps and has_time:
                steps = trainer.step + limit
            elif trainer.step >= steps:
                log.info("This run has had its time; give more --minutes to train on")
            trainer.recipe, limit = replace(self.recipe, steps=steps), max(limit, steps)
        return limit

    def _keep_records(
        self, trainer: Trainer, validate: Callable[[], float], bar: Any, is_stopped: bool
    ) -> None:
        is_last = trainer.step == trainer.recipe.steps
        if not (is_last or is_stopped) and trainer.step % self.recipe.validate_every == 0:
            miou = trainer.validations[trainer.step] = validate()
            bar.write(f"Step {trainer.step}: validation mIoU {miou:.1f}")
        if is_last or is_stopped or trainer.step % self.recipe.checkpoint_every == 0:
            seconds = self._seconds_before + time.monotonic() - self.began
            record = {
                "data": self._data,
                "steps_on_unknown_data": self.steps_on_unknown_data,
                "seconds": self.seconds if is_last and self.seconds < math.inf else seconds,
            }
            trainer.save(self.out / CHECKPOINT, record)
            draw_curves(trainer.losses, trainer.validations, self.out / "curves.png")

    def _fit_steps(
        self, trainer: Trainer, clock: Sequence[float], finishing_steps: int, limit: int
    ) -> int:
        """The learning rate follows the steps, so it still reaches zero at the end."""
        pace = (clock[-1] - clock[0]) / (len(clock) - 1)
        end = max(self.deadline(1) - finishing_steps * pace, self.deadline(0.6))
        steps = min(limit, trainer.step + max(0, int((end - clock[-1]) / pace)))
        trainer.recipe = replace(trainer.recipe, steps=steps)
        return steps


@contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Ctrl-C within a step would leave half of the weights updated. A second one does not wait."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number in received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
