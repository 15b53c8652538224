"""One step of optimisation, and all that must be saved to take the next."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.engines.devices import has_fast_bfloat16
from rt_seg_ros.models.blocks import Heads
from rt_seg_ros.training.checkpoints import write_state
from rt_seg_ros.training.cpu_gradients import speed_up_gradients
from rt_seg_ros.training.data.batches import Batch, Batches
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.learners import Learner
from rt_seg_ros.training.losses import total_loss
from rt_seg_ros.training.obstacles.false_alarms import mine_false_alarms
from rt_seg_ros.training.obstacles.pasting import Obstacles, has_obstacle
from rt_seg_ros.training.optimisers import learning_rate, make_optimisers
from rt_seg_ros.training.processes import ALONE, Processes
from rt_seg_ros.training.recipe import Recipe

_MAY_CHANGE_ON_RESUME = (
    "steps",
    "checkpoint_every",
    "validate_every",
    "mixed_precision",
    "compile",
    "start_share",
    "class_bias",
    "score_",
)

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        learner: Learner,
        sets: Sequence[FrameSet],
        device: torch.device,
        processes: Processes = ALONE,
        obstacles: Obstacles | None = None,
    ) -> None:
        self.recipe, self.network = recipe, learner.network
        self.losses: list[float] = []  # one per step so far
        self.validations: dict[int, float] = {}  # mIoU by step
        self._learner, self._device = learner, device
        learner.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cpu" and not recipe.compile:
            speed_up_gradients(self.network)
        frozen = learner.backbone_parts[: recipe.frozen_stages]
        self._frozen = [self.network.get_submodule(part).requires_grad_(False) for part in frozen]
        stride = learner.FEATURE_STRIDE
        self._batches = Batches(sets, learner.classes, recipe, processes, stride, obstacles)
        self._upcoming: Iterator[Batch] | None = None
        self._class_weights = self._batches.class_weights().to(device)
        self._forward = processes.synchronised(learner, device)
        if recipe.compile:
            self._forward.compile(dynamic=False)  # torch fails on the settling crops otherwise
        self._optimisers = make_optimisers(learner, recipe)
        # Compiled for a CPU in bfloat16, FCENet's loss is NaN within ten steps.
        is_safe = device.type != "cpu" or not recipe.compile
        self._mixed_precision = recipe.mixed_precision and has_fast_bfloat16(device) and is_safe

    @property
    def step(self) -> int:
        return len(self.losses)

    def advance(self) -> float:
        """Train on one batch and return its loss."""
        if self._batches.settling != (settling := self.recipe.is_settling(self.step)):
            self._batches.settling, self._upcoming = settling, None
        if self.step % self.recipe.mine_every == 0 and self.step:
            self._mine_false_alarms()
        self._upcoming = self._upcoming or self._batches.from_step(self.step, self._device)
        batch = Batch(*(part.to(self._device, non_blocking=True) for part in next(self._upcoming)))
        self._enter_training_mode()
        heads, feature_distance = self._predict(batch)
        loss = self.recipe.feature_weight * feature_distance + total_loss(
            heads, batch.target, self._class_weights, self._batches.groups, self.recipe
        )
        if not loss.isfinite():
            raise SettingError(f"the loss is not finite at step {self.step}; lower learning_rate")
        self._learner.zero_grad()
        torch.autograd.backward(loss)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.recipe, self.step) * group["factor"]
            optimiser.step()
        self.losses.append(loss.item())
        return self.losses[-1]

    def save(self, path: Path, record: Mapping[str, Any] | None = None) -> None:
        """`record` is what else a resumed run must know."""
        state = {
            "recipe": asdict(self.recipe),
            "classes": self._class_names(),
            "losses": self.losses,
            "validations": self.validations,
            "false_alarms": self._batches.false_alarms,
            "network": self.network.state_dict(),
            "aids": self._learner.aids.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        write_state(state | dict(record or {}), path)

    def resume(self, state: Any, path: Path) -> None:
        """Carry on from what `read_state` gave for `path`."""
        trained_with = vars(filled(Recipe, state["recipe"], path))
        for key, value in vars(self.recipe).items():
            if not key.startswith(_MAY_CHANGE_ON_RESUME) and trained_with[key] != value:
                raise SettingError(
                    f"{path} was trained with {key} {trained_with[key]}, not {value}; "
                    "restore the recipe or choose another --out"
                )
        other_classes = SettingError(f"{path} was trained on other classes; choose another --out")
        if state["classes"] not in (None, self._class_names()):
            raise other_classes
        try:
            self.network.load_state_dict(state["network"])
            self._learner.aids.load_state_dict(state["aids"])
        except RuntimeError as error:
            raise other_classes from error
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.losses, self.validations = state["losses"], state["validations"]
        self._batches.false_alarms, self._upcoming = list(state["false_alarms"]), None
        log.info("Resuming from step %d of %s", self.step, path)

    def _mine_false_alarms(self) -> None:
        if self.recipe.false_alarm_share and has_obstacle(self._learner.classes):
            with self._autocast():
                seed = self.recipe.seed, self.step
                found = mine_false_alarms(self._learner, self._batches.crops, self._device, seed)
            self._batches.false_alarms, self._upcoming = self._batches.false_alarms + found, None

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._mixed_precision)

    def _predict(self, batch: Batch) -> tuple[Heads, Tensor]:
        try:
            with self._autocast():
                return self._forward(batch.images, batch.features)
        except torch.cuda.OutOfMemoryError as error:
            raise SettingError("the GPU is out of memory; lower batch_size or the crop") from error
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = str(error).splitlines()[0]
            raise SettingError(f"torch cannot compile ({cause}); set compile to false") from error

    def _class_names(self) -> list[str]:
        return [each.name for each in self._learner.classes]

    def _enter_training_mode(self) -> None:
        self.network.train()
        for part in self._frozen:
            part.eval()
        if self.recipe.frozen_statistics or self._batches.settling:
            for layer in self.network.modules():
                if isinstance(layer, nn.BatchNorm2d | nn.SyncBatchNorm):
                    layer.eval()
