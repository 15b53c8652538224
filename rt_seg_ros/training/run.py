"""A training run, from a recipe and a data set to weights files."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.training.finishing import WEIGHTS_FILES, finish
from rt_seg_ros.training.pictures import draw_curves, draw_samples
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.team import join_team
from rt_seg_ros.training.trainer import Trainer, read_state
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.input_sizes import InputSizes

_CHECKPOINT = "checkpoint.pt"
_SAMPLES = 4


def train(recipe: Recipe, data: Path, out: Path, device: torch.device) -> None:
    """Train, or carry on from the checkpoint in `out`, then write and score the weights."""
    with join_team(device) as (team, own_device):
        state = team.from_leader(_earlier_state(out) if team.leads else None)
        dataset = open_dataset(data, "train")
        training, validation = dataset.load(), open_dataset(data, "val").load()
        trainer = Trainer(recipe, training, own_device, team)
        if state:
            trainer.resume(state, out / _CHECKPOINT)
        del state
        if not team.leads:
            while trainer.step < recipe.steps:
                trainer.advance()
            return
        card = replace(
            trainer.weights.card,
            scored_size=Size.of(validation.images[0]),
            provenance={"data": dataset.credit, "recipe": asdict(recipe)},
        )
        weights = Weights(trainer.network, card)
        out.mkdir(parents=True, exist_ok=True)
        _lead(trainer, weights, validation, out)
    finish(weights, recipe, training, validation, out)


def _earlier_state(out: Path) -> dict[str, Any] | None:
    if (out / _CHECKPOINT).exists():
        return read_state(out / _CHECKPOINT)
    if any((out / name).exists() for name in WEIGHTS_FILES):
        raise SettingError(f"{out} holds weights of another run; choose another --out")
    return None


def _lead(trainer: Trainer, weights: Weights, validation: LabelledFrames, out: Path) -> None:
    recipe = trainer.recipe

    def is_due(every: int) -> bool:
        return trainer.step % every == 0 or trainer.step == recipe.steps

    with tqdm(total=recipe.steps, initial=trainer.step, unit="step") as progress:
        while trainer.step < recipe.steps:
            progress.set_postfix(loss=f"{trainer.advance():.2f}", refresh=False)
            progress.update()
            if is_due(recipe.validate_every):
                miou = trainer.validations[trainer.step] = _validate(weights, validation, out)
                progress.write(f"Step {trainer.step}: validation mIoU {miou:.1f}")
            if is_due(recipe.checkpoint_every):
                trainer.save(out / _CHECKPOINT)
                draw_curves(trainer.losses, trainer.validations, out / "curves.png")


def _validate(weights: Weights, frames: LabelledFrames, out: Path) -> float:
    weights.network.eval()
    input_size_for = InputSizes(weights.card, None)

    def predict(rgb: Any) -> Any:
        return reference_mask(weights, rgb, input_size_for(Size.of(rgb)))

    shown = np.unique(np.linspace(0, len(frames.images) - 1, _SAMPLES, dtype=int))
    samples = [(frames.images[n], frames.labels[n], predict(frames.images[n])) for n in shown]
    draw_samples(samples, frames.classes, out / "samples.png")
    return score(frames, map(predict, frames.images)).miou
