"""Takes a learner through a recipe's steps, with checkpoints, progress and validation."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.training.checkpoints import CHECKPOINT, read_state
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.learners import Learner
from rt_seg_ros.training.pictures import draw_curves
from rt_seg_ros.training.processes import ALONE, Processes
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.trainer import Trainer

_STEPS_TIMED = 10


@dataclass(frozen=True)
class Run:
    """With a `deadline` on the monotonic clock, the recipe's steps are only a limit."""

    recipe: Recipe
    out: Path
    device: torch.device
    processes: Processes = ALONE
    deadline: float | None = None

    def refuse_others_results(self) -> None:
        results = ("weights.safetensors", "weights_int8.safetensors", "teacher.safetensors")
        taken = [name for name in results if (self.out / name).exists()]
        if taken and not (self.out / CHECKPOINT).exists():
            raise SettingError(f"{self.out} holds {taken[0]} of another run; choose another --out")

    def train(
        self, learner: Learner, sets: Sequence[FrameSet], validate: Callable[[], float]
    ) -> Trainer:
        """Carries on from the checkpoint, if there is one. The last step is not validated."""
        path = self.out / CHECKPOINT
        state = read_state(path) if self.processes.leads and path.exists() else None
        state, recipe = self.processes.from_leader(state), self.recipe
        if state and self.deadline:
            recipe = replace(recipe, steps=state["recipe"]["steps"])
        trainer = Trainer(recipe, learner, sets, self.device, self.processes)
        if state:
            trainer.resume(state, path)
        deadline = None if state else self.deadline
        del state
        if self.processes.leads:
            self._lead(trainer, validate, deadline)
        while trainer.step < trainer.recipe.steps:
            trainer.advance()
        return trainer

    def _lead(
        self, trainer: Trainer, validate: Callable[[], float], deadline: float | None
    ) -> None:
        clock: list[float] = []
        bar: Any = tqdm(total=trainer.recipe.steps, initial=trainer.step, unit="step")
        with bar:
            while trainer.step < trainer.recipe.steps:
                bar.set_postfix(loss=f"{trainer.advance():.2f}", refresh=False)
                clock.append(time.monotonic())
                if deadline and len(clock) % _STEPS_TIMED == 0:
                    bar.total = self._fit_steps(trainer, clock, deadline)
                bar.update()
                is_last = trainer.step == trainer.recipe.steps
                if not is_last and trainer.step % self.recipe.validate_every == 0:
                    miou = trainer.validations[trainer.step] = validate()
                    bar.write(f"Step {trainer.step}: validation mIoU {miou:.1f}")
                if is_last or trainer.step % self.recipe.checkpoint_every == 0:
                    trainer.save(self.out / CHECKPOINT)
                    draw_curves(trainer.losses, trainer.validations, self.out / "curves.png")

    def _fit_steps(self, trainer: Trainer, clock: list[float], deadline: float) -> int:
        """The learning rate follows the steps, so it still reaches zero at the end."""
        left = (deadline - clock[-1]) * (len(clock) - 1) / (clock[-1] - clock[0])
        steps = min(self.recipe.steps, trainer.step + max(0, int(left)))
        trainer.recipe = replace(trainer.recipe, steps=steps)
        return steps
