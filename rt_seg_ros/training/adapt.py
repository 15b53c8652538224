"""Fits weights to one camera's footage, within a time budget."""

import logging
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from rt_seg_ros.core.classes import ROAD_SCENE, Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.sources.datasets.named_classes import BACKGROUND, read_class_file
from rt_seg_ros.sources.footage import Footage, spread_sample
from rt_seg_ros.training.data.reading import (
    footage_identity,
    footage_set,
    labelled_set,
    pick_frames,
    richest,
    without_boxes,
)
from rt_seg_ros.training.data.sets import FrameSet, Sight
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.recipe import DataEntry, Recipe, read_recipe
from rt_seg_ros.training.run import train_network
from rt_seg_ros.training.start import trainable_weights
from rt_seg_ros.training.teaching.cache import Arrays, Cache, Stored
from rt_seg_ros.training.teaching.lessons import (
    as_far_as_time_allows,
    is_partly_drawn,
    with_gaps_filled,
    without_background,
)
from rt_seg_ros.training.teaching.teacher import MOST_FRAMES_WITH_FEATURES, Teacher, load_teacher
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.dino_backbone import DEFAULT_BACKBONE, is_bare_dino

# Shares of the time; the network trains for the rest. More frames help it more than more steps.
_LABELLING, _LABELLING_FOR_DINO, _HEAD = 0.4, 0.2, 0.15
_FRAMES = (10, 600)
_FRESH_RATE_FACTOR = 5
_HEAD_STEPS_PER_FRAME = 30
_DINO_RATE_FACTOR, _DINO_CONFIDENCE = 0.5, 0.7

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
    began = time.monotonic()
    if wish.fresh and not wish.labelled:
        raise SettingError("--fresh learns its classes from your labels; add --labelled")
    source = trainable_weights(wish.model, wish.weights, announce=not wish.fresh)
    is_dino = source.card.model == "dino"
    if is_dino and not (wish.labelled or wish.teacher):
        raise SettingError("dino is the teacher, and cannot teach itself; add --labelled")
    recipe = (_recipe_for_dino if is_dino else _recipe)(wish, source.card)
    run = Run(recipe, out, device, seconds=60 * wish.minutes, began=began)
    with run.opened():
        sets = []
        if wish.labelled:
            dataset = open_dataset(wish.labelled, "train")
            sets = [labelled_set(dataset, wish.labelled, DataEntry(share=0.6 if is_dino else 0.4))]
        identity = footage_identity(footage)
        run.bind_to([identity, *(each.identity for each in sets)])
        teacher = _teacher(wish, run, cache)
        known = teacher.classes if teacher and wish.fresh else source.card.classes
        sets = [_completed(each, known, teacher, run, wish) for each in sets]
        classes = sets[0].training.classes if sets else source.card.classes
        if sets and not is_dino and (teacher is None or teacher.backbone):
            teacher = _fitted(sets[0], teacher, run, cache)
        if teacher:
            sets.append(_labelled_footage(footage, identity, origin, teacher, classes, run))
        if not (teacher and teacher.backbone):
            run.recipe = replace(run.recipe, feature_weight=0)
        train_network(run, sets, classes, None if wish.fresh else source, teacher, cache)
    _advise_on_new(classes, source.card.classes)


def _recipe(wish: Adaptation, card: Card) -> Recipe:
    """The result keeps its start's input size, and so its speed, unless that size is very small."""
    teacher = wish.teacher or (DEFAULT_BACKBONE if wish.fresh else "bundled")
    recipe = read_recipe(
        "adapt", {"weights": wish.weights, "model": card.model, "teacher": teacher}
    )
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


def _recipe_for_dino(wish: Adaptation, card: Card) -> Recipe:
    recipe = read_recipe("teacher", {"model": "dino", "teacher_confidence": _DINO_CONFIDENCE})
    if wish.fresh:
        assert card.backbone
        return replace(recipe, backbone=card.backbone.name, teacher=wish.teacher or "")
    teacher, rate = wish.teacher or wish.weights, recipe.learning_rate * _DINO_RATE_FACTOR
    return replace(recipe, backbone="", weights=wish.weights, teacher=teacher, learning_rate=rate)


def _teacher(wish: Adaptation, run: Run, cache: Cache) -> Teacher | None:
    """None where there is only DINOv2 itself, which knows no classes."""
    name = run.recipe.teacher
    if not name or (wish.labelled and is_bare_dino(name)):
        return None
    return load_teacher(name, run.device, cache)


def _completed(
    labelled: FrameSet, known: Classes, teacher: Teacher | None, run: Run, wish: Adaptation
) -> FrameSet:
    """Labels of only a few classes add to the `known` ones."""
    assert wish.labelled
    if teacher is None and labelled.has_masks:
        return without_boxes(labelled)
    chose_classes = read_class_file(wish.labelled).get("classes")
    given, is_meant = labelled, chose_classes or any(each.name == BACKGROUND for each in known)
    labelled = given if is_meant else without_background(given)
    frames = labelled.training
    if not frames.boxes and (wish.fresh or not is_partly_drawn(frames)):
        return given
    if teacher is None:
        raise SettingError(
            f"{labelled.name} has boxes, and DINOv2 alone cannot make masks of them; "
            "give outlines, or a --teacher that knows road scenes"
        )
    if run.recipe.network == "dino":
        labelled = richest(labelled, MOST_FRAMES_WITH_FEATURES)
    return with_gaps_filled(labelled, known, teacher, run.recipe.teacher_confidence)


def _fitted(labelled: FrameSet, start: Teacher | None, run: Run, cache: Cache) -> Teacher:
    """DINOv2 with a head that has learnt from the labels."""
    name = start.weights.card.backbone.name if start and start.weights.card.backbone else ""
    recipe = read_recipe("teacher", {"backbone": name or run.recipe.teacher})
    labelled = richest(labelled, MOST_FRAMES_WITH_FEATURES)
    steps = min(recipe.steps, _HEAD_STEPS_PER_FRAME * len(labelled.training.images))
    own = Run(replace(recipe, steps=steps), run.out / "teacher", run.device)
    own.seconds = _HEAD * run.seconds
    with own.opened():
        own.bind_to([labelled.identity])
        print("The teacher:")
        source = start.weights if start else None
        train_network(own, [labelled], labelled.training.classes, source, None, cache)
    return Teacher("dino", str(own.out / "teacher.safetensors"), run.device, cache)


def _labelled_footage(
    footage: Footage, identity: str, origin: Path, teacher: Teacher, classes: Classes, run: Run
) -> FrameSet:
    is_dino = run.recipe.network == "dino"
    seconds = (run.deadline(1) - run.began) * (_LABELLING_FOR_DINO if is_dino else _LABELLING)
    deadline = min(time.monotonic() + seconds, run.deadline(0.6))
    count = _frames_to_label(footage, identity, teacher, seconds, Cache(run.out / "cache"))
    images = pick_frames(footage, count, run.recipe)
    log.info("The teacher labels up to %d frames of %s", len(images), origin)
    entry = DataEntry(share=0.4 if is_dino else 0.6)
    found = footage_set(images, origin, entry, teacher, run.recipe.teacher_confidence)
    assert isinstance(found.training.labels, Stored)
    found = as_far_as_time_allows(found, found.training.labels, deadline)
    # What the teacher calls road may be a marking, if it does not know those.
    taught = {name for each in teacher.classes for name in (each.name, *each.covers)}
    own = {each.name for each in classes} - taught - {each.name for each in ROAD_SCENE}
    lenient = tuple(replace(x, covers=(*x.covers, *sorted(own))) for x in teacher.classes)
    return replace(found, training=replace(found.training, classes=lenient))


def _frames_to_label(
    footage: Footage, identity: str, teacher: Teacher, seconds: float, kept: Cache
) -> int:
    """Measured once, so that a resumed run takes the same frames."""

    def measure() -> Arrays:
        rgb, times = spread_sample(footage, 1)[0], []
        for way in (1, -1):
            started = time.monotonic()
            teacher.probabilities(np.ascontiguousarray(rgb[::way, ::-1]), Sight(), keep=False)
            times.append(time.monotonic() - started)
        return [np.array(np.clip(seconds / min(times), *_FRAMES))]

    return int(kept.get(["frames to label", identity], measure)[0])


def _advise_on_new(classes: Classes, before: Classes) -> None:
    names, usual = [each.name for each in classes], {each.name for each in before + ROAD_SCENE}
    if "road" in names and (new := [name for name in names if name not in usual]):
        print(
            f"free_space stops at {', '.join(new)}. If a vehicle may drive over that, as over lane "
            f"markings, add it to `drivable`: drivable:=road,{','.join(new)}"
        )
