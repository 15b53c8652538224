"""Fits a teacher's head to labelled frames. DINOv2 itself stays as it is."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.training.data import FrameSet, credits
from rt_seg_ros.training.loop import Run
from rt_seg_ros.training.teachers.dino import Dino
from rt_seg_ros.training.teachers.head import HeadCard, HeadLearner, TeacherHead, head_bytes
from rt_seg_ros.training.teachers.kinds import DinoTeacher
from rt_seg_ros.training.teachers.lessons import with_features
from rt_seg_ros.training.validation import Validation


def fit_head(
    run: Run,
    sets: Sequence[FrameSet],
    classes: Classes,
    dino: Dino,
    start: DinoTeacher | None = None,
) -> DinoTeacher:
    """Writes teacher.safetensors."""
    sets = [with_features(each, dino) for each in sets]
    torch.manual_seed(run.recipe.seed)
    head = TeacherHead(sets[0].features[0].shape[-1], len(classes))
    if start:
        head.take_over(start.head, start.classes, classes)
    validation, ids = Validation(sets), np.array([each.id for each in classes], np.uint8)
    learning = DinoTeacher(head, HeadCard(dino.name, classes, {}), dino)

    def predict(rgb: Rgb, frame_set: FrameSet) -> Mask:
        return ids[learning.frame_logits(rgb, frame_set.enlarge).max(0).indices.cpu().numpy()]

    trainer = run.train(
        HeadLearner(head, classes), sets, lambda: validation.miou(validation.run(predict, classes))
    )
    made_from = {"data": credits(sets), "recipe": asdict(trainer.recipe)}
    card = HeadCard(dino.name, classes, made_from | ({"start": start.provenance} if start else {}))
    if run.processes.leads:
        write_file(run.out / "teacher.safetensors", head_bytes(head, card))
        outcome = validation.run(predict, classes)
        validation.draw({"teacher": outcome}, run.out / "samples.png")
        print("The teacher:")
        validation.announce(None, outcome)
    return DinoTeacher(head, card, dino)
