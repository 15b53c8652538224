"""A training run, from a recipe and its data to weights files."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

import torch

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED, Classes
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size, parse_size
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.training.blending import blend
from rt_seg_ros.training.data import FrameSet, credits
from rt_seg_ros.training.learners import Student
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.pictures import draw_curves
from rt_seg_ros.training.processes import join_processes
from rt_seg_ros.training.reading import read_sets
from rt_seg_ros.training.recipe import TEACHER, Recipe
from rt_seg_ros.training.start import classes_to_learn, starting_weights, trainable_weights
from rt_seg_ros.training.targets import Targets
from rt_seg_ros.training.teachers.cache import Cache
from rt_seg_ros.training.teachers.dino import DEFAULT_BACKBONE, Dino
from rt_seg_ros.training.teachers.fitting import fit_head
from rt_seg_ros.training.teachers.kinds import Teacher, load_teacher
from rt_seg_ros.training.teachers.lessons import (
    with_features,
    with_finer_labels,
    with_main_components,
)
from rt_seg_ros.training.validation import Validation
from rt_seg_ros.training.weights_files import write_and_score
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.input_sizes import InputSizes

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, out: Path, device: torch.device, cache: Cache) -> None:
    """Train, or carry on from the checkpoint in `out`, then write and score the result."""
    with join_processes(device) as (processes, own_device):
        run = Run(recipe, out, own_device, processes)
        if processes.leads:
            run.refuse_others_results()
        if recipe.model == TEACHER:
            sets = read_sets(recipe, data, None, cache)
            dino = Dino(recipe.backbone or DEFAULT_BACKBONE, own_device, cache)
            fit_head(run, sets, classes_to_learn(recipe, sets[0]), dino)
            return
        source = trainable_weights(recipe.model, recipe.weights) if recipe.weights else None
        teacher = load_teacher(recipe.teacher, own_device, cache) if recipe.teacher else None
        sets = read_sets(recipe, data, teacher, cache)
        classes = classes_to_learn(recipe, sets[0], source.card.classes if source else ())
        train_network(run, sets, classes, source, teacher, cache)


def train_network(
    run: Run,
    sets: Sequence[FrameSet],
    classes: Classes,
    source: Weights | None,
    teacher: Teacher | None,
    cache: Cache,
) -> None:
    recipe = run.recipe
    if teacher:
        _check_classes(teacher, classes)
        sets = _taught(sets, teacher, recipe, cache)
    validation = Validation(sets)
    size = Size.of(sets[0].validation.images[0])
    torch.manual_seed(recipe.seed)
    weights = starting_weights(
        recipe, source, classes, parse_size(recipe.score_size, "") if recipe.score_size else size
    )
    input_size_for = InputSizes(weights.card, None)

    def predict(rgb: Rgb, _: FrameSet) -> Mask:
        return reference_mask(weights, rgb, input_size_for(Size.of(rgb)))

    def validate() -> float:
        weights.network.eval()
        outcome = validation.run(predict, classes)
        validation.draw({"so far": outcome}, run.out / "samples.png")
        return validation.miou(outcome)

    def comparable_score() -> float:
        weights.network.eval()
        return fmean(
            each.labelled_miou for each in validation.scores(validation.run(predict, classes))
        )

    start = copy.deepcopy(weights.network.state_dict()) if recipe.start_share else None
    channels = sets[0].features[0].shape[-1] if sets[0].features else 0
    trainer = run.train(Student(weights, channels), sets, validate)
    if not run.processes.leads:
        return
    if start:
        blend(weights.network, start, recipe.start_share, comparable_score)
    made_from = {"data": credits(sets), "recipe": asdict(trainer.recipe)}
    made_from |= {"teacher": teacher.provenance} if teacher else {}
    card = replace(weights.card, provenance=made_from | weights.card.provenance)
    miou = write_and_score(Weights(weights.network, card), run, sets, validation)
    draw_curves(trainer.losses, trainer.validations | {trainer.step: miou}, run.out / "curves.png")


def _check_classes(teacher: Teacher, classes: Classes) -> None:
    targets = Targets(teacher.classes, [classes]).table(classes)
    unknown = [each.name for each in classes if targets[each.id] == UNLABELLED]
    if len(classes) - len(unknown) < 2:
        raise SettingError(
            f"the teacher knows none of {', '.join(unknown)}; choose one whose classes have "
            "these names, or give `rt-seg adapt` --labelled"
        )
    if unknown:
        log.warning("The teacher does not know %s: only labels can teach these", ", ".join(unknown))


def _taught(
    sets: Sequence[FrameSet], teacher: Teacher, recipe: Recipe, cache: Cache
) -> list[FrameSet]:
    finer = [with_finer_labels(each, teacher, cache) for each in sets]
    if not recipe.feature_weight:
        return finer
    if teacher.dino is None:
        raise SettingError("only a DINOv2 teacher has features to match; set feature_weight to 0")
    return with_main_components([with_features(each, teacher.dino) for each in finer])
