"""From a trained network to weights files with int8 ranges, and their scores."""

import json
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.evaluation.multi_scale import multi_scale_mask
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.training.augment import imitate_other_camera
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.validation import Outcome, Validation
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights

SCORES_VERSION = 1
_CALIBRATION_FRAMES = 54
_INT8_MAY_COST = 0.5  # mIoU, on each set

log = logging.getLogger(__name__)


def write_and_score(
    trained: Weights, run: Run, sets: Sequence[FrameSet], validation: Validation
) -> float:
    """Scores are of the written files, as the node would run them. Returns the float one's mIoU."""
    recipe, weights = run.recipe, trained.without_training_heads()
    floats, bytes_ = run.out / "weights.safetensors", run.out / "weights_int8.safetensors"
    outcomes, device = {}, str(run.device)
    if recipe.weights:
        start = Segmenter(recipe.model or None, recipe.weights, device=device)
        outcomes["before"] = _outcome(start, validation)

    _save(weights, floats, bytes_)
    exact = outcomes["after"] = _outcome(
        Segmenter(None, floats, device=device, precision="fp32"), validation
    )
    card = replace(weights.card, unsure_share=exact.unsure_share)
    ranges = _int8_ranges(bytes_, sets, validation)
    _save(Weights(weights.network, replace(card, int8_ranges=ranges)), floats, bytes_)
    rounded = _outcome(Segmenter(None, bytes_, device="cpu" if ranges else device), validation)

    scored = [(floats, exact), (bytes_, rounded)]
    if recipe.score_scales != [1] or recipe.score_window or recipe.score_mirrored:
        scored.append((floats, _multi_scale(trained, recipe, validation)))
    report = {
        "format_version": SCORES_VERSION,
        "runs": [row for file, each in scored for row in _rows(file.name, each, validation)],
        "before": _rows(recipe.weights, outcomes["before"], validation) if recipe.weights else [],
    }
    write_file(run.out / "scores.json", json.dumps(report, indent=2) + "\n")
    validation.draw(outcomes, run.out / "samples.png")
    validation.announce(outcomes.get("before"), exact)
    print(f"Wrote {floats}; samples.png beside it shows some of those frames.")
    return validation.miou(exact)


def _save(weights: Weights, floats: Path, bytes_: Path) -> None:
    save_weights(weights, floats)
    save_weights(weights, bytes_, int8=True)


def _outcome(segmenter: Segmenter, validation: Validation) -> Outcome:
    unsure_shares = []

    def predict(rgb: Rgb, _: FrameSet) -> Mask:
        result = segmenter(rgb)
        unsure_shares.append(result.unsure_share or 0)
        return result.mask

    with segmenter:
        outcome = validation.run(predict, segmenter.classes)
        return replace(outcome, engine=str(segmenter.engine), unsure_share=fmean(unsure_shares))


def _multi_scale(trained: Weights, recipe: Recipe, validation: Validation) -> Outcome:
    scales, window, mirror = recipe.score_scales, recipe.score_window, recipe.score_mirrored
    trained.network.eval()
    outcome = validation.run(
        lambda rgb, _: multi_scale_mask(trained, rgb, scales=scales, window=window, mirror=mirror),
        trained.card.classes,
    )
    return replace(outcome, engine=f"PyTorch, scales {scales}, window {window}, mirrored {mirror}")


def _rows(weights: str, outcome: Outcome, validation: Validation) -> list[dict[str, Any]]:
    return [
        {"weights": weights, "engine": outcome.engine, "data": each.name}
        | {"model_labelled": each.model_labelled, "miou": scores.miou, "iou": scores.iou}
        for each, scores in zip(validation.sets, validation.scores(outcome), strict=True)
        if scores.iou
    ]


def _int8_ranges(file: Path, sets: Sequence[FrameSet], validation: Validation) -> Int8Ranges:
    try:
        from rt_seg_ros.deploy.calibration import calibrate
    except ImportError as error:
        log.warning("The weights get no int8 ranges: %s; `rt-seg calibrate` can add them", error)
        return {}
    # Against the same file: no layer that stays in float gets its unrounded kernel back.
    exact = _outcome(Segmenter(None, file, device="cpu", precision="fp32"), validation)
    weights = load_weights(file)

    def is_accurate(segment: Callable[[Rgb], Mask]) -> bool:
        rounded = validation.run(lambda rgb, _: segment(rgb), weights.card.classes)
        pairs = zip(validation.scores(exact), validation.scores(rounded), strict=True)
        return all(was.labelled_miou - now.labelled_miou <= _INT8_MAY_COST for was, now in pairs)

    try:
        return calibrate(weights, _calibration_frames(sets), is_accurate=is_accurate).ranges
    except EngineError as error:
        log.warning("The weights get no int8 ranges: %s", error)
        return {}


def _calibration_frames(sets: Sequence[FrameSet]) -> dict[str, list[Rgb]]:
    """Every third one is altered, so that the ranges suit other cameras too."""
    like_cameras = [each for each in sets if each.enlarge == 1] or sets
    rng, cameras = np.random.default_rng(0), {}
    for number, each in enumerate(like_cameras):
        frames = each.training
        chosen = rng.permutation(len(frames.images))[
            : math.ceil(_CALIBRATION_FRAMES / len(like_cameras))
        ]
        cameras[f"{number} {each.name}"] = [
            imitate_other_camera(frames.images[n], frames.labels[n], frames.classes, rng)
            if count % 3 == 1
            else frames.images[n]
            for count, n in enumerate(chosen)
        ]
    return cameras
