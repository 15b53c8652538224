"""A training run, from a recipe and a data set to weights files."""

import logging
from pathlib import Path

import torch
from tqdm import tqdm

from rt_seg_ros.sources.camvid import read_camvid
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.trainer import Trainer

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, out: Path, device: torch.device) -> None:
    trainer = Trainer(recipe, read_camvid(data, "train"), device)
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / "checkpoint.pt"
    if checkpoint.exists():
        trainer.resume(checkpoint)
    with tqdm(total=recipe.steps, initial=trainer.step, unit="step") as progress:
        while trainer.step < recipe.steps:
            progress.set_postfix(loss=f"{trainer.advance():.2f}", refresh=False)
            progress.update()
            if trainer.step % recipe.checkpoint_every == 0 or trainer.step == recipe.steps:
                trainer.save(checkpoint)
