"""The optimisation loop and its checkpoint."""

import logging
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.models.blocks import Heads
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.batches import Batches
from rt_seg_ros.training.losses import total_loss
from rt_seg_ros.training.optimisers import learning_rate, make_optimisers
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.start import starting_weights
from rt_seg_ros.training.team import ALONE, Team
from rt_seg_ros.weights.pickles import read_checkpoint

CHECKPOINT_VERSION = 2
_MAY_CHANGE_ON_RESUME = (
    "steps",
    "checkpoint_every",
    "validate_every",
    "mixed_precision",
    "compile",
    "score_",
)

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self, recipe: Recipe, frames: LabelledFrames, device: torch.device, team: Team = ALONE
    ) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe = recipe
        self.losses: list[float] = []  # one per step so far
        self.validations: dict[int, float] = {}  # mIoU by step
        self.weights = starting_weights(recipe, frames)
        self.network = self.weights.network
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        frozen = self.network.BACKBONE[: recipe.frozen_stages]
        self._frozen = [self.network.get_submodule(part).requires_grad_(False) for part in frozen]
        self._device = device
        self._batches = Batches(frames, recipe, team)
        self._upcoming: Iterator[Any] | None = None
        self._class_weights = self._batches.class_weights().to(device)
        self._heads = team.synchronised(_AllHeads(self.network), device)
        if recipe.compile:
            self._heads.compile()
        self._optimisers = make_optimisers(self.network, recipe)
        # bfloat16 has float32's range, so it needs no loss scaling. GPUs have it since Ampere.
        has_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
        self._mixed_precision = recipe.mixed_precision and has_bfloat16

    @property
    def step(self) -> int:
        return len(self.losses)

    def advance(self) -> float:
        """Train on one batch and return its loss."""
        self._upcoming = self._upcoming or self._batches.from_step(self.step, self._device)
        images, target = (part.to(self._device, non_blocking=True) for part in next(self._upcoming))
        self._enter_training_mode()
        loss = total_loss(self._predict(images), target, self._class_weights, self.recipe)
        if not loss.isfinite():
            raise SettingError(f"the loss is not finite at step {self.step}; lower learning_rate")
        self.network.zero_grad()
        torch.autograd.backward(loss)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.recipe, self.step) * group["factor"]
            optimiser.step()
        self.losses.append(loss.item())
        return self.losses[-1]

    def save(self, path: Path) -> None:
        state = {
            "format_version": CHECKPOINT_VERSION,
            "recipe": asdict(self.recipe),
            "classes": self._class_names(),
            "losses": self.losses,
            "validations": self.validations,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the old name
        unfinished.replace(path)

    def resume(self, state: Any, path: Path) -> None:
        """Carry on from what `read_state` gave for `path`."""
        trained_with = asdict(Recipe()) | state["recipe"]
        for key, value in asdict(self.recipe).items():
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
        except RuntimeError as error:
            raise other_classes from error
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.losses, self.validations = state["losses"], state["validations"]
        self._upcoming = None
        log.info("Resuming from step %d of %s", self.step, path)

    def _predict(self, images: Tensor) -> Heads:
        try:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._mixed_precision):
                return self._heads(self.weights.card.preprocessing.normalise(images))
        except torch.cuda.OutOfMemoryError as error:
            raise SettingError("the GPU is out of memory; lower batch_size or the crop") from error
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = str(error).splitlines()[0]
            raise SettingError(f"torch cannot compile ({cause}); set compile to false") from error

    def _class_names(self) -> list[str]:
        return [each.name for each in self.weights.card.classes]

    def _enter_training_mode(self) -> None:
        self.network.train()
        for part in self._frozen:
            part.eval()
        if self.recipe.frozen_statistics:
            for layer in self.network.modules():
                if isinstance(layer, nn.BatchNorm2d | nn.SyncBatchNorm):
                    layer.eval()


class _AllHeads(nn.Module):
    """Gradients are shared between processes only for what goes through `forward`."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Heads:
        return self.network.heads(image)


def read_state(path: Path) -> dict[str, Any]:
    state = read_checkpoint(path)
    if not isinstance(state, dict) or state.get("format_version") not in (1, CHECKPOINT_VERSION):
        raise WeightsError(f"{path} is no checkpoint of this release; choose another --out")
    if state["format_version"] == 1:
        state |= {"classes": None, "losses": [float("nan")] * state["step"], "validations": {}}
        for optimiser in state["optimisers"]:
            optimiser["param_groups"][0]["factor"] = 1
    return state
