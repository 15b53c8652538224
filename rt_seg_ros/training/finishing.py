"""From a trained network to weights files with int8 ranges, and their scores."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.evaluation.multi_scale import multi_scale_mask
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.augment import imitate_other_camera
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights

SCORES_VERSION = 1
WEIGHTS_FILES = ("weights.safetensors", "weights_int8.safetensors")
_CALIBRATION_FRAMES = 64
_INT8_MAY_COST = 0.5  # mIoU

log = logging.getLogger(__name__)


def finish(
    trained: Weights,
    recipe: Recipe,
    training: LabelledFrames,
    validation: LabelledFrames,
    out: Path,
) -> None:
    """Scores are of the written files, as the node would run them."""
    floats, bytes_ = (out / name for name in WEIGHTS_FILES)
    weights, runs = trained.without_training_heads(), []

    def save(ranges: Int8Ranges) -> None:
        ranged = weights.with_int8_ranges(ranges)
        save_weights(ranged, floats)
        save_weights(ranged, bytes_, int8=True)

    def record(file: Path, engine: object, masks: Iterable[Mask]) -> float:
        scores = score(validation, masks)
        log.info("%s, %s: validation mIoU %.2f", file, engine, scores.miou)
        about: dict[str, Any] = {"weights": file.name, "engine": str(engine)}
        runs.append(about | {"miou": scores.miou, "iou": scores.iou})
        return scores.miou

    def run(file: Path, precision: str) -> float:
        segmenter = Segmenter(weights=file, device="cpu", precision=precision)
        results = segmenter.stream(validation.images)
        return record(file, segmenter.engine, (each.mask for each in results))

    save({})
    at_least = run(floats, "fp32") - _INT8_MAY_COST
    save(_ranges(load_weights(bytes_), training, validation, at_least))
    run(bytes_, "fp32")
    run(bytes_, "auto")
    scales, window, mirror = recipe.score_scales, recipe.score_window, recipe.score_mirrored
    if scales != [1] or window or mirror:
        trained.network.eval()
        masks = (
            multi_scale_mask(trained, rgb, scales=scales, window=window, mirror=mirror)
            for rgb in validation.images
        )
        record(floats, f"PyTorch, scales {scales}, window {window}, mirrored {mirror}", masks)
    report = {"format_version": SCORES_VERSION, "runs": runs}
    (out / "scores.json").write_text(json.dumps(report, indent=2) + "\n")


def _ranges(
    weights: Weights, training: LabelledFrames, validation: LabelledFrames, at_least: float
) -> Int8Ranges:
    try:
        from rt_seg_ros.deploy.calibration import calibrate  # needs OpenVINO

        return calibrate(
            weights,
            {"training": _calibration_frames(training)},
            is_accurate=lambda segment: (
                score(validation, map(segment, validation.images)).miou >= at_least
            ),
        ).ranges
    except (ImportError, EngineError) as error:
        log.warning("The weights get no int8 ranges: %s", error)
        return {}


def _calibration_frames(frames: LabelledFrames) -> list[Rgb]:
    """Every second one is altered, so that the ranges suit other cameras too."""
    rng, chosen = np.random.default_rng(0), []
    for count, index in enumerate(rng.permutation(len(frames.images))[:_CALIBRATION_FRAMES]):
        image, label = frames.images[index], frames.labels[index]
        chosen.append(
            imitate_other_camera(image, label, frames.classes, rng) if count % 2 else image
        )
    return chosen
