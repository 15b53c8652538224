"""A training run, from a recipe and a data set to weights files."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from rt_seg_ros.arrays import Mask, Rgb, Size
from rt_seg_ros.engines.int8 import calibrate
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.errors import SettingError
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.sources.datasets import LabelledFrames, open_dataset
from rt_seg_ros.training.augment import imitate_other_camera
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.trainer import Trainer
from rt_seg_ros.weights.card import Card, Weights
from rt_seg_ros.weights.native import save_weights

SCORES_VERSION = 1
_CALIBRATION_FRAMES = 64
_FLOAT_FILE, _INT8_FILE = "weights.safetensors", "weights_int8.safetensors"

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, out: Path, device: torch.device) -> None:
    """Train, or carry on from the checkpoint in `out`, then write and score the weights."""
    dataset = open_dataset(data, "train")
    training, validation = dataset.load(), open_dataset(data, "val").load()
    trainer = Trainer(recipe, training, device)
    checkpoint = out / "checkpoint.pt"
    if checkpoint.exists():
        trainer.resume(checkpoint)
    elif any((out / name).exists() for name in (_FLOAT_FILE, _INT8_FILE)):
        raise SettingError(f"{out} holds weights of another run; choose another --out")
    out.mkdir(parents=True, exist_ok=True)

    card = Card(
        model=recipe.model,
        classes=training.classes,
        scored_size=Size.of(validation.images[0]),
        align_corners=False,
        provenance={"data": dataset.credit, "recipe": asdict(recipe)},
    )
    with tqdm(total=recipe.steps, initial=trainer.step, unit="step") as progress:
        while trainer.step < recipe.steps:
            progress.set_postfix(loss=f"{trainer.advance():.2f}", refresh=False)
            progress.update()
            if trainer.step % recipe.checkpoint_every == 0 or trainer.step == recipe.steps:
                trainer.save(checkpoint)
            if trainer.step % recipe.validate_every == 0:
                masks = _reference_masks(Weights(trainer.network.eval(), card), validation)
                miou = score(validation, masks).miou
                progress.write(f"Step {trainer.step}: validation mIoU {miou:.1f}")

    network = build_network(recipe.model, len(card.classes))  # without the training heads
    network.load_state_dict(trainer.network.state_dict(), strict=False)
    ranges = calibrate(Weights(network.eval(), card), _calibration_frames(training))
    weights = Weights(network, replace(card, int8_ranges=ranges))
    save_weights(weights, out / _FLOAT_FILE)
    save_weights(weights, out / _INT8_FILE, int8=True)
    _score_files(out, validation)


def _reference_masks(weights: Weights, frames: LabelledFrames) -> Iterator[Mask]:
    return (reference_mask(weights, rgb, Size.of(rgb)) for rgb in frames.images)


def _calibration_frames(frames: LabelledFrames) -> Iterator[Rgb]:
    """Every second one is altered, so that the ranges suit other cameras too."""
    rng = np.random.default_rng(0)
    for count, index in enumerate(rng.permutation(len(frames.images))[:_CALIBRATION_FRAMES]):
        image, label = frames.images[index], frames.labels[index]
        yield imitate_other_camera(image, label, frames.classes, rng) if count % 2 else image


def _score_files(out: Path, validation: LabelledFrames) -> None:
    """Score what was written, as the node would run it."""
    runs = []
    for name, precision in ((_FLOAT_FILE, "fp32"), (_INT8_FILE, "fp32"), (_INT8_FILE, "auto")):
        segmenter = Segmenter(weights=out / name, device="cpu", precision=precision)
        scores = score(validation, (each.mask for each in segmenter.stream(validation.images)))
        log.info("%s: validation mIoU %.2f", out / name, scores.miou)
        engine = str(segmenter.engine)
        runs.append({"weights": name, "engine": engine, "miou": scores.miou, "iou": scores.iou})
    report = {"format_version": SCORES_VERSION, "runs": runs}
    (out / "scores.json").write_text(json.dumps(report, indent=2) + "\n")
