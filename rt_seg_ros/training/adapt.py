"""Fits weights to one camera's footage, within a time budget."""

import logging
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.footage import Footage, spread_sample
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.reading import footage_set, labelled_set, pick_frames
from rt_seg_ros.training.recipe import DataEntry, Recipe, read_recipe
from rt_seg_ros.training.run import train_network
from rt_seg_ros.training.start import trainable_weights
from rt_seg_ros.training.teachers import hub
from rt_seg_ros.training.teachers.cache import Cache
from rt_seg_ros.training.teachers.dino import DEFAULT_BACKBONE, Dino, view_of
from rt_seg_ros.training.teachers.fitting import fit_head
from rt_seg_ros.training.teachers.kinds import DinoTeacher, Teacher, load_teacher
from rt_seg_ros.training.teachers.lessons import with_undrawn_filled
from rt_seg_ros.weights.card import Card

# Shares of the time; the network trains for the rest. More frames help it more than more steps.
_LABELLING, _HEAD = 0.4, 0.12
_FINISHING_SECONDS = 40  # for int8 ranges and scores
_FRAMES = (10, 600)
_FRESH_RATE_FACTOR = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    model: str | None
    weights: str
    teacher: str | None
    labelled: Path | None
    fresh: bool  # of the weights, only the network's shape is used
    minutes: float


def adapt(
    footage: Footage, origin: Path, wish: Adaptation, out: Path, device: torch.device, cache: Cache
) -> None:
    """Run it again to resume."""
    seconds, started = 60 * wish.minutes, time.monotonic()
    if wish.fresh and not wish.labelled:
        raise SettingError("--fresh learns its classes from your labels; add --labelled")
    source = trainable_weights(wish.model, wish.weights, announce=not wish.fresh)
    finishing = min(_FINISHING_SECONDS, seconds / 3)
    run = Run(_recipe(wish, source.card), out, device, deadline=started + seconds - finishing)
    run.refuse_others_results()

    sets, classes = [], source.card.classes
    name = wish.teacher or (DEFAULT_BACKBONE if wish.fresh else "bundled")
    teacher = (
        None if wish.labelled and hub.is_bare_dino(name) else load_teacher(name, device, cache)
    )
    if wish.labelled:
        labelled = labelled_set(wish.labelled, DataEntry(share=0.4))
        if teacher and not wish.fresh:
            labelled = with_undrawn_filled(
                labelled, classes, teacher, cache, run.recipe.teacher_confidence
            )
        sets, classes = [labelled], labelled.training.classes
        if teacher is None or isinstance(teacher, DinoTeacher):
            dino = teacher.dino if teacher else Dino(name, device, cache)
            teacher = _fitted(labelled, dino, teacher, run, seconds * _HEAD)
    assert teacher

    count = _frames_to_label(footage, teacher, seconds * _LABELLING, Cache(out / "cache"))
    images = pick_frames(footage, count, run.recipe)
    log.info("The teacher labels %d frames of %s", len(images), origin)
    entry, confidence = DataEntry(share=0.6), run.recipe.teacher_confidence
    sets.append(footage_set(images, origin, entry, teacher, cache, confidence))
    features = run.recipe.feature_weight if teacher.dino else 0
    run = replace(run, recipe=replace(run.recipe, teacher=name, feature_weight=features))
    train_network(run, sets, classes, None if wish.fresh else source, teacher, cache)


def _recipe(wish: Adaptation, card: Card) -> Recipe:
    """The result keeps its start's input size, and so its speed, unless that size is very small."""
    recipe = read_recipe("adapt", {"weights": wish.weights, "model": card.model})
    growth = max(1, math.sqrt(recipe.frame_pixels / math.prod(card.scored_size)))
    size = Size(*(round(side * growth) for side in card.scored_size))
    if growth > 1:
        log.info("The result's default input size grows from %s to %s", card.scored_size, size)
    recipe = replace(recipe, frame_pixels=math.prod(size), score_size=str(size))
    recipe = replace(recipe, classes="data", start_share=0) if wish.labelled else recipe
    if not wish.fresh:
        return recipe
    rate = recipe.learning_rate * _FRESH_RATE_FACTOR
    return replace(recipe, weights="", variant=card.variant, learning_rate=rate)


def _fitted(
    labelled: FrameSet, dino: Dino, start: DinoTeacher | None, run: Run, seconds: float
) -> DinoTeacher:
    ours_only = dict.fromkeys(["data", "leave_out", "classes"])
    recipe = read_recipe("teacher", {"backbone": dino.name} | ours_only)
    recipe = replace(recipe, steps=min(recipe.steps, 30 * len(labelled.training.images)))
    for rgb in labelled.training.images:  # before the head's time starts to count
        dino.features_file(view_of(rgb, labelled.enlarge))
    own = Run(recipe, run.out / "teacher", run.device, deadline=time.monotonic() + seconds)
    own.refuse_others_results()
    return fit_head(own, [labelled], labelled.training.classes, dino, start)


def _frames_to_label(footage: Footage, teacher: Teacher, seconds: float, kept: Cache) -> int:
    """Measured once, so that a resumed run takes the same frames."""

    def seconds_for(rgb: Rgb) -> float:
        started = time.monotonic()
        teacher.frame_logits(rgb, 1)
        return time.monotonic() - started

    def measure() -> np.ndarray:  # type: ignore[type-arg]
        rgb = spread_sample(footage, 1)[0]
        fastest = min(seconds_for(np.ascontiguousarray(rgb[:, ::way])) for way in (1, -1))
        return np.array(np.clip(seconds / fastest, *_FRAMES))

    return int(np.load(kept.file(measure, "frames to label")))
