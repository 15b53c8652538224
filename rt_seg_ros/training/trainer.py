"""The optimisation loop and its checkpoint."""

import logging
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from rt_seg_ros.errors import SettingError, WeightsError
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.sources.datasets import LabelledFrames
from rt_seg_ros.training.batches import Batches
from rt_seg_ros.training.losses import total_loss
from rt_seg_ros.training.muon import Muon
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.card import Preprocessing
from rt_seg_ros.weights.pickles import read_checkpoint

CHECKPOINT_VERSION = 1
_MAY_CHANGE_ON_RESUME = {"steps", "checkpoint_every", "validate_every"}

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, recipe: Recipe, frames: LabelledFrames, device: torch.device) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe = recipe
        self.step = 0
        self.network = build_network(recipe.model, len(frames.classes), recipe.variant)
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._batches = Batches(frames, recipe)
        self._class_weights = self._batches.class_weights().to(device)
        self._optimisers = _optimisers(self.network, recipe)

    def advance(self) -> float:
        """Train on one batch and return its loss."""
        images, target = (part.to(self._device) for part in self._batches[self.step])
        heads = self.network.train().heads(Preprocessing().normalise(images))
        loss = total_loss(heads, target, self._class_weights, self.recipe.label_stride)
        if not loss.isfinite():
            raise SettingError(f"the loss is not finite at step {self.step}; lower learning_rate")
        self.network.zero_grad()
        torch.autograd.backward(loss)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(self.recipe, self.step)
            optimiser.step()
        self.step += 1
        return loss.item()

    def save(self, path: Path) -> None:
        state = {
            "format_version": CHECKPOINT_VERSION,
            "recipe": asdict(self.recipe),
            "step": self.step,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        unfinished = path.with_suffix(".part")
        torch.save(state, unfinished)
        unfinished.replace(path)

    def resume(self, path: Path) -> None:
        state = read_checkpoint(path)
        if not isinstance(state, dict) or state.get("format_version") != CHECKPOINT_VERSION:
            raise WeightsError(f"{path} is no checkpoint of this release; choose another --out")
        for key, value in asdict(self.recipe).items():
            if key not in _MAY_CHANGE_ON_RESUME and state["recipe"][key] != value:
                raise SettingError(
                    f"{path} was trained with {key} {state['recipe'][key]}, not {value}; "
                    "restore the recipe or choose another --out"
                )
        self.step = state["step"]
        try:
            self.network.load_state_dict(state["network"])
        except RuntimeError as error:
            raise SettingError(
                f"{path} was trained on other classes; choose another --out"
            ) from error
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        log.info("Resuming from step %d of %s", self.step, path)


def learning_rate(recipe: Recipe, step: int) -> float:
    """Rises, holds, then falls linearly to zero over the last `decay_share` of the steps."""
    rising = (step + 1) / recipe.warmup_steps
    falling = (1 - step / recipe.steps) / recipe.decay_share
    return recipe.learning_rate * min(rising, 1, falling)


def _optimisers(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the dense hidden kernels; AdamW for the rest, where it has nothing to offer."""
    hidden = {
        layer.weight: None
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d) and layer.groups == 1 and layer.bias is None
    }
    rest = [parameter for parameter in network.parameters() if parameter not in hidden]
    return [
        Muon(hidden, recipe.learning_rate, recipe.weight_decay),
        torch.optim.AdamW(rest, recipe.learning_rate, weight_decay=0),
    ]
