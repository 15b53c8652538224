"""A training run, from a recipe and its data to weights files."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from rt_seg_ros.core.classes import OBSTACLE, UNLABELLED, Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.safe_files import refuse_output_inside
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.reading import read_sets, richest, without_boxes
from rt_seg_ros.training.data.sets import FrameSet, credits, digest
from rt_seg_ros.training.data.targets import Targets
from rt_seg_ros.training.finishing import blend, shift_classes
from rt_seg_ros.training.heads import sets_for_head
from rt_seg_ros.training.learners import HeadLearner, Learner, Student
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.obstacles.pasting import Obstacles, has_obstacle, read_cutouts
from rt_seg_ros.training.obstacles.shapes import Sprite
from rt_seg_ros.training.pictures import draw_curves
from rt_seg_ros.training.processes import join_processes
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.start import classes_to_learn, starting_weights, trainable_weights
from rt_seg_ros.training.teaching.cache import Cache
from rt_seg_ros.training.teaching.lessons import (
    prepare,
    with_finer_labels,
    with_gaps_filled,
    with_main_components,
)
from rt_seg_ros.training.teaching.teacher import (
    MOST_FRAMES_WITH_FEATURES,
    Backbone,
    Teacher,
    load_teacher,
)
from rt_seg_ros.training.trainer import Trainer
from rt_seg_ros.training.validation import Outcome, Validation
from rt_seg_ros.training.weights_files import outcome_of, write_head, write_network
from rt_seg_ros.weights.card import Weights

# So many steps take as long as finding the int8 ranges, and as all scores of one validation frame.
_CALIBRATING_STEPS, _SCORING_STEPS = 250, 2
_FEATURES_SHARE = 0.5  # of a time limit, by which a head's pasted frames must be ready

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, out: Path, device: torch.device, cache: Cache) -> None:
    """Train, or carry on from the checkpoint in `out`, then write and score the result."""
    inputs = [data / each.path for each in recipe.data]
    inputs += [data / recipe.cutouts] if recipe.cutouts else []
    for written in (out, cache.folder):
        refuse_output_inside(written, *inputs)
    with join_processes(device) as (processes, device):
        run = Run(recipe, out, device, processes)
        with run.opened():
            source = trainable_weights(recipe.network, recipe.weights) if recipe.weights else None
            cutouts = read_cutouts(data / recipe.cutouts) if recipe.cutouts else []
            teacher = load_teacher(recipe.teacher, device, cache) if recipe.teacher else None
            sets = read_sets(recipe, data, teacher)
            run.bind_to([*(each.identity for each in sets), digest(*cutouts)])
            if (source.card.model if source else recipe.network) == "dino":
                sets = [richest(each, MOST_FRAMES_WITH_FEATURES) for each in sets]
            if teacher is None and not all(each.has_masks for each in sets):
                log.warning(
                    "The bundled teacher, which is non-commercial, makes masks of the boxes"
                )
                teacher = load_teacher("bundled", device, cache)
            sets = [_with_masks(each, teacher, recipe.teacher_confidence) for each in sets]
            classes = classes_to_learn(recipe, sets[0], source.card.classes if source else ())
            train_network(run, sets, classes, source, teacher, cache, cutouts)


def train_network(
    run: Run,
    sets: Sequence[FrameSet],
    classes: Classes,
    source: Weights | None,
    teacher: Teacher | None,
    cache: Cache,
    cutouts: Sequence[Sprite] = (),
) -> None:
    recipe, classes = run.recipe, run.own_classes(classes)
    _check_classes(classes, recipe, source, teacher)
    sets = [with_finer_labels(each, teacher) for each in sets] if teacher else sets
    torch.manual_seed(recipe.seed)
    weights = starting_weights(recipe, source, classes, Size.of(sets[0].validation.images[0]))
    backbone = Backbone(weights, run.device, cache) if weights.card.model == "dino" else None
    trainer = _trainer(run, weights, sets, teacher, backbone, cutouts)
    validation = Validation(sets)
    before = outcome_of(source, validation, backbone) if source and backbone else None

    def outcome() -> Outcome:
        return outcome_of(weights, validation, backbone)

    def validate() -> float:
        validation.draw({"so far": (so_far := outcome())}, run.out / "samples.png")
        return validation.miou(so_far)

    start = copy.deepcopy(trainer.network.state_dict()) if recipe.start_share else {}
    frames = sum(len(each.validation.images) for each in validation.sets)
    run.train(trainer, validate, _SCORING_STEPS * frames + (0 if backbone else _CALIBRATING_STEPS))
    if not run.processes.leads:
        return
    if share := recipe.start_share:
        blend(trainer.network, start, share, lambda: validation.labelled_miou(outcome()))
    shift_classes(weights, recipe.class_bias)

    made_from = _provenance(trainer.recipe, run, sets, teacher) | weights.card.provenance
    result = Weights(weights.network, replace(weights.card, provenance=made_from))
    if backbone:
        miou = write_head(result, run, validation, before, outcome())
    else:
        miou = write_network(result, run, sets, validation)
    draw_curves(trainer.losses, trainer.validations | {trainer.step: miou}, run.out / "curves.png")


def _trainer(
    run: Run,
    weights: Weights,
    sets: Sequence[FrameSet],
    teacher: Teacher | None,
    backbone: Backbone | None,
    cutouts: Sequence[Sprite],
) -> Trainer:
    """With all that the teacher and the `backbone` of dino add to the sets in the cache."""
    recipe, obstacles = run.recipe, Obstacles.for_classes(weights.card.classes, cutouts)
    learner: Learner
    if backbone:
        sets = sets_for_head(sets, backbone, obstacles, recipe, run.deadline(_FEATURES_SHARE))
        learner, obstacles = HeadLearner(weights), None
    elif not recipe.feature_weight:
        learner = Student(weights)
    elif teacher and teacher.backbone:
        sets = with_main_components(sets, teacher.backbone)
        learner = Student(weights, sets[0].features[0].shape[-1])
    else:
        raise SettingError("only a DINOv2 teacher has features to match; set feature_weight to 0")
    for each in sets:
        prepare(each)
    return Trainer(recipe, learner, sets, run.device, run.processes, obstacles)


def _provenance(
    recipe: Recipe, run: Run, sets: Sequence[FrameSet], teacher: Teacher | None
) -> dict[str, Any]:
    facts = {
        "data": credits(sets),
        "recipe": asdict(recipe),
        "cutouts": recipe.cutouts and (recipe.cutouts_credit or recipe.cutouts),
        "teacher": teacher and teacher.provenance,
        "steps_on_unknown_data": run.steps_on_unknown_data,
    }
    return {key: value for key, value in facts.items() if value}


def _with_masks(frame_set: FrameSet, teacher: Teacher | None, confidence: float) -> FrameSet:
    if teacher and frame_set.training.boxes:
        return with_gaps_filled(frame_set, teacher.classes, teacher, confidence)
    return without_boxes(frame_set)


def _check_classes(
    classes: Classes, recipe: Recipe, source: Weights | None, teacher: Teacher | None
) -> None:
    for name in (*recipe.class_bias, *recipe.favoured_classes):
        SettingError.unless_one_of("a class of the recipe", name, [each.name for each in classes])
    if not has_obstacle(classes):
        if recipe.cutouts:
            raise SettingError("cutouts teach the class obstacle; set classes to with_obstacle")
        if source and OBSTACLE in source.card.classes:
            log.warning(
                "The result will lack the class obstacle, which its start has. To keep it, add "
                "`{name: obstacle, value: 254, id: 254}` to the data's classes; it needs no labels"
            )
    if teacher is None:
        return
    targets = Targets(teacher.classes, [classes]).table(classes)
    unknown = [each.name for each in classes if targets[each.id] == UNLABELLED]
    if len(classes) - len(unknown) < 2:
        raise SettingError(
            f"the teacher knows none of {', '.join(unknown)}; choose one whose classes have "
            "these names, or give `rt-seg adapt` --labelled"
        )
    if unknown := [name for name in unknown if name != OBSTACLE.name]:
        log.info("The teacher does not know %s: only labels can teach these", ", ".join(unknown))
