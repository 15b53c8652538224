"""Scores and pictures of the frames that a run holds out."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.scores import Confusion, Scores
from rt_seg_ros.images.overlays import colorize
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.pictures import draw_samples

_SAMPLES = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What one model made of the held-out frames, set by set."""

    confusions: list[Confusion]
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

    def run(self, predict: Callable[[Rgb, FrameSet], Mask], classes: Classes) -> Outcome:
        outcome = Outcome([], [], classes)
        for each, shown in zip(self.sets, self._shown, strict=True):
            outcome.confusions.append(Confusion())
            outcome.samples.append([])
            for index, rgb in enumerate(each.validation.images):
                mask = predict(rgb, each)
                outcome.confusions[-1].add(each.validation.labels[index], mask)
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
            measure = (
                "agreement with the teacher (mIoU)" if each.model_labelled else "validation mIoU"
            )
            subject = f"{each.name}, {len(each.validation.images)} frames not trained on: {measure}"
            if before is None:
                print(f"{subject} {self.scores(after)[number].miou:.1f}")
                continue
            was, now = _on_shared_classes(each, number, before, after)
            if not was.has_labels:
                print(f"{subject} {self.scores(after)[number].miou:.1f}; all its classes are new")
                continue
            print(f"{subject} {was.labelled_miou:.1f} before, {now.labelled_miou:.1f} after")
            ious = self.scores(after)[number].iou
            if new := [f"{name} {ious[name]:.1f}" for name in now.left_out if name in ious]:
                print(f"Not in that comparison, as the start lacks them: {', '.join(new)}")
            if now.labelled_miou < was.labelled_miou:
                log.warning(
                    "The result is worse on %s than the weights that it started from. Keep those, "
                    "or train for longer or on more frames",
                    each.name,
                )


def _on_shared_classes(frame_set: FrameSet, number: int, *outcomes: Outcome) -> list[Scores]:
    """Both are scored in the coarser one's classes."""
    labels = LabelSet.of(frame_set.validation.classes)
    common = CommonClasses([labels, *(LabelSet.of(each.classes) for each in outcomes)])
    return [
        each.confusions[number].scores(labels, LabelSet.of(each.classes), common)
        for each in outcomes
    ]
