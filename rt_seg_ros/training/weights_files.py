"""From a trained network to weights files with int8 ranges, and their scores."""

import json
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
import torch

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.argmax import resized_argmax
from rt_seg_ros.engines.reference import head_logits, unsure_share
from rt_seg_ros.evaluation.multi_scale import multi_scale_mask
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.training.data.augment import imitate_other_camera
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.recipe import TEACHER, Recipe
from rt_seg_ros.training.teaching.teacher import Backbone
from rt_seg_ros.training.validation import Outcome, Validation
from rt_seg_ros.weights.card import Int8Ranges, Weights
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights

SCORES_VERSION = 1
_FLOATS = "weights.safetensors"
_CALIBRATION_FRAMES = 54
_INT8_MAY_COST = 0.5  # mIoU, on each set

log = logging.getLogger(__name__)


def outcome_of(weights: Weights, validation: Validation, backbone: Backbone | None) -> Outcome:
    """In PyTorch, of weights that are in no file yet. A `backbone` has dino's features."""
    card, unsure_shares = weights.card, []
    input_size_for = InputSizes(card, None)
    weights.network.eval()

    def predict(rgb: Rgb) -> Mask:
        size = input_size_for(Size.of(rgb))
        if backbone:
            logits = backbone.logits(weights, cv2.resize(rgb, size))
        else:
            logits = head_logits(weights, rgb, size)[0].permute(1, 2, 0).cpu().numpy()
        unsure_shares.append(float(unsure_share(torch.from_numpy(logits).flatten(0, 1))))
        logits = np.ascontiguousarray(logits)
        return resized_argmax(logits, card.class_ids, Size.of(rgb), align_corners=False)

    return replace(validation.run(predict, card.classes), unsure_share=fmean(unsure_shares))


def write_head(
    trained: Weights, run: Run, validation: Validation, before: Outcome | None, after: Outcome
) -> float:
    """Of dino, which needs no int8 ranges. Returns the mIoU."""
    weights = Weights(trained.network, replace(trained.card, unsure_share=after.unsure_share))
    file = run.out / ("teacher.safetensors" if run.recipe.model == TEACHER else _FLOATS)
    save_weights(weights, file)
    return _report([(file, after)], before, run, validation)


def write_network(
    trained: Weights, run: Run, sets: Sequence[FrameSet], validation: Validation
) -> float:
    """Scores are of the written files, as the node would run them. Returns the float one's mIoU."""
    recipe, weights = run.recipe, trained.without_training_heads()
    floats, bytes_ = run.out / _FLOATS, run.out / "weights_int8.safetensors"
    before, device = None, str(run.device)
    if recipe.weights:
        before = _outcome(
            Segmenter(recipe.model or None, recipe.weights, device=device), validation
        )

    _save(weights, floats, bytes_)
    exact = _outcome(Segmenter(None, floats, device=device, precision="fp32"), validation)
    card = replace(weights.card, unsure_share=exact.unsure_share)
    ranges = _int8_ranges(bytes_, sets, validation)
    _save(Weights(weights.network, replace(card, int8_ranges=ranges)), floats, bytes_)
    rounded = _outcome(Segmenter(None, bytes_, device="cpu" if ranges else device), validation)

    scored = [(floats, exact), (bytes_, rounded)]
    if recipe.score_scales != [1] or recipe.score_window or recipe.score_mirrored:
        scored.append((floats, _multi_scale(trained, recipe, validation)))
    return _report(scored, before, run, validation)


def _report(
    scored: Sequence[tuple[Path, Outcome]], before: Outcome | None, run: Run, validation: Validation
) -> float:
    file, after = scored[0]
    report = {
        "format_version": SCORES_VERSION,
        "runs": [row for file, each in scored for row in _rows(file.name, each, validation)],
        "before": _rows(run.recipe.weights, before, validation) if before else [],
    }
    write_file(run.out / "scores.json", json.dumps(report, indent=2) + "\n")
    shown = ({"before": before} if before else {}) | {"after": after}
    validation.draw(shown, run.out / "samples.png")
    validation.announce(before, after)
    print(f"Wrote {file}; samples.png beside it shows some of those frames.")
    return validation.miou(after)


def _save(weights: Weights, floats: Path, bytes_: Path) -> None:
    save_weights(weights, floats)
    save_weights(weights, bytes_, int8=True)


def _outcome(segmenter: Segmenter, validation: Validation) -> Outcome:
    unsure_shares = []

    def predict(rgb: Rgb) -> Mask:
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
        lambda rgb: multi_scale_mask(trained, rgb, scales=scales, window=window, mirror=mirror),
        trained.card.classes,
    )
    return replace(outcome, engine=f"PyTorch, scales {scales}, window {window}, mirrored {mirror}")


def _rows(weights: str, outcome: Outcome, validation: Validation) -> list[dict[str, Any]]:
    return [
        {"weights": weights, "engine": outcome.engine, "data": each.name}
        | {"model_labelled": each.model_labelled or bool(each.drawn)}
        | {"miou": scores.miou, "iou": scores.iou}
        | ({"found": boxes.found, "precise": boxes.precise} if boxes else {})
        for each, scores, boxes in zip(
            validation.sets, validation.scores(outcome), outcome.boxes, strict=True
        )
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
        rounded = validation.run(segment, weights.card.classes)
        pairs = zip(validation.scores(exact), validation.scores(rounded), strict=True)
        return all(was.labelled_miou - now.labelled_miou <= _INT8_MAY_COST for was, now in pairs)

    try:
        return calibrate(weights, _calibration_frames(sets), is_accurate=is_accurate).ranges
    except EngineError as error:
        log.warning("The weights get no int8 ranges: %s", error)
        return {}


def _calibration_frames(sets: Sequence[FrameSet]) -> dict[str, list[Rgb]]:
    """Every third one is altered, so that the ranges suit other cameras too."""
    like_cameras = [each for each in sets if each.sight.enlarge == 1] or sets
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
