"""Scores and pictures of the frames that a run holds out."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.evaluation.box_scores import BoxScores
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.scores import Confusion, Scores
from rt_seg_ros.images.overlays import colorize
from rt_seg_ros.training.data.sets import FrameSet
from rt_seg_ros.training.pictures import draw_samples

_SAMPLES = 4
# No model follows outlines that people drew so closely. A gain cannot be measured on such labels.
_OWN_OUTLINES, _FEWEST_OUTLINE_PIXELS = 80, 1000
_LEARNT = 5  # the IoU from which a new class counts as learnt at all
_MAY_CHANGE = 10  # percent of the pixels, of labels that a model made

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What one model made of the held-out frames, set by set."""

    confusions: list[Confusion]
    outlines: list[Confusion]  # only of the pixels at which the label changes
    boxes: list[BoxScores | None]
    samples: list[list[Rgb]]  # its masks in colour
    classes: Classes
    engine: str = "PyTorch"
    unsure_share: float | None = None


class Validation:
    def __init__(self, sets: Sequence[FrameSet]) -> None:
        """A teacher's labels only serve where there are no others."""
        self.sets = [each for each in sets if not each.model_labelled] or list(sets)
        per_set = math.ceil(_SAMPLES / len(self.sets))
        self._shown = [
            np.unique(np.linspace(0, len(each.validation.images) - 1, per_set, dtype=int))
            for each in self.sets
        ]

    def run(self, predict: Callable[[Rgb], Mask], classes: Classes) -> Outcome:
        outcome = Outcome([], [], [], [], classes)
        for each, shown in zip(self.sets, self._shown, strict=True):
            outcome.confusions.append(Confusion())
            outcome.outlines.append(Confusion())
            boxed = each.drawn or each.validation.classes
            outcome.boxes.append(BoxScores(boxed, classes) if each.validation.boxes else None)
            outcome.samples.append([])
            for index, rgb in enumerate(each.validation.images):
                mask, label = predict(rgb), each.validation.labels[index]
                outcome.confusions[-1].add(label, mask)
                inside = cv2.compare(cv2.dilate(label, None), cv2.erode(label, None), cv2.CMP_EQ)
                outcome.outlines[-1].add(label | inside, mask)
                if boxes := outcome.boxes[-1]:
                    boxes.add(each.validation.boxes[index], mask)
                if index in shown:
                    outcome.samples[-1].append(colorize(mask, classes))
        return outcome

    def scores(self, outcome: Outcome) -> list[Scores]:
        return [
            confusion.scores(LabelSet.of(each.validation.classes), LabelSet.of(outcome.classes))
            for each, confusion in zip(self.sets, outcome.confusions, strict=True)
        ]

    def miou(self, outcome: Outcome) -> float:
        return float(np.mean([each.miou for each in self.scores(outcome)]))

    def labelled_miou(self, outcome: Outcome) -> float:
        return float(np.mean([each.labelled_miou for each in self.scores(outcome)]))

    def draw(self, outcomes: Mapping[str, Outcome], path: Path) -> None:
        rows = []
        for number, (each, shown) in enumerate(zip(self.sets, self._shown, strict=True)):
            frames, origin = each.validation, "teacher" if each.model_labelled else "label"
            for place, index in enumerate(shown):
                row = {"frame": frames.images[index]}
                row[origin] = colorize(frames.labels[index], frames.classes)
                rows.append(
                    row | {name: outcomes[name].samples[number][place] for name in outcomes}
                )
        draw_samples(rows, path)

    def announce(self, before: Outcome | None, after: Outcome) -> None:
        for number, each in enumerate(self.sets):
            subject = f"{each.name}, {len(each.validation.images)} frames not trained on:"
            if boxes := after.boxes[number]:
                print(subject, "percent of the boxes found, and of the pixels that lie in one")
                _announce_boxes(before.boxes[number] if before else None, boxes)
            elif not self._announce_masks(subject, number, before, after):
                log.warning(
                    "The result is worse on %s than the weights that it started from. Keep those, "
                    "or train for longer or on more frames",
                    each.name,
                )

    def _announce_masks(
        self, subject: str, number: int, before: Outcome | None, after: Outcome
    ) -> bool:
        """Returns whether the result is no worse."""
        each, scores = self.sets[number], self.scores(after)[number]
        measure = "agreement with the teacher (mIoU)" if each.model_labelled else "validation mIoU"
        if before is None:
            print(f"{subject} {measure} {scores.miou:.1f}")
            return True
        was, now = _on_shared_classes(each, [before, after], lambda x: x.confusions[number])
        if not was.has_labels:
            print(f"{subject} {measure} {scores.miou:.1f}; all its classes are new")
            return True
        new = [name for name in now.left_out if name in scores.iou]
        _warn_of_unlearnt(new, scores)
        if each.drawn or self._has_own_outlines(number, before, after):
            names = [x.name for x in each.drawn] or new
            ious = _iou_changes(names, new, self.scores(before)[number], scores)
            print(f"{subject} IoU of {'; '.join(ious)}" if ious else subject)
            print(
                "The other labels are a model's own, so they cannot show a gain. The result agrees "
                f"with {now.pixel_accuracy:.1f} % of their pixels."
            )
            return now.pixel_accuracy > was.pixel_accuracy - _MAY_CHANGE
        print(f"{subject} {measure} {was.labelled_miou:.1f} before, {now.labelled_miou:.1f} after")
        if new:
            ious = [f"{name} {scores.iou[name]:.1f}" for name in new]
            print(f"Not in that comparison, as the start lacks them: {', '.join(ious)}")
        return now.labelled_miou >= was.labelled_miou

    def _has_own_outlines(self, number: int, before: Outcome, after: Outcome) -> bool:
        """Whether labels that pass for drawn ones are what the starting weights gave."""
        each = self.sets[number]
        outlines = _on_shared_classes(each, [before, after], lambda x: x.outlines[number])[0]
        is_judged = outlines.matrix.sum() > _FEWEST_OUTLINE_PIXELS and not each.model_labelled
        return is_judged and outlines.pixel_accuracy > _OWN_OUTLINES


def _warn_of_unlearnt(new: Sequence[str], scores: Scores) -> None:
    labelled = {name for name, row in zip(scores.names, scores.matrix, strict=True) if row.any()}
    if unlearnt := [name for name in new if name in labelled and scores.iou[name] < _LEARNT]:
        log.warning(
            "The result has not learnt %s. Train for longer, or on more labels", ", ".join(unlearnt)
        )


def _iou_changes(names: Sequence[str], new: Sequence[str], was: Scores, now: Scores) -> list[str]:
    return [
        f"{name} {now.iou[name]:.1f}"
        if name in new
        else f"{name} {was.iou[name]:.1f} before, {now.iou[name]:.1f} after"
        for name in names
        if name in now.iou and (name in new or name in was.iou)
    ]


def _announce_boxes(before: BoxScores | None, after: BoxScores) -> None:
    def figures(scores: BoxScores, name: str) -> str:
        return f"{scores.found.get(name, 0):.0f}, {scores.precise.get(name, 0):.0f}"

    for name in after.found:
        was = f" (before: {figures(before, name)})" if before and name in before.found else ""
        print(f"  {name}: {figures(after, name)}{was}")


def _on_shared_classes(
    frame_set: FrameSet, outcomes: Sequence[Outcome], counts: Callable[[Outcome], Confusion]
) -> list[Scores]:
    """All are scored in the coarsest one's classes."""
    labels = LabelSet.of(frame_set.validation.classes)
    common = CommonClasses([labels, *(LabelSet.of(each.classes) for each in outcomes)])
    return [counts(each).scores(labels, LabelSet.of(each.classes), common) for each in outcomes]
