"""Scores several sources of masks on one drive, in one set of classes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rt_seg_ros.core.classes import CITYSCAPES, OBSTACLE, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet, find_label_set
from rt_seg_ros.evaluation.box_scores import BoxScores
from rt_seg_ros.evaluation.common_classes import CommonClasses, with_obstacle
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.evaluation.hardware import describe_hardware
from rt_seg_ros.evaluation.mask_sources import MaskSource
from rt_seg_ros.evaluation.scorecard import Scorecard
from rt_seg_ros.evaluation.worst_frames import WorstFrame

METRICS_VERSION = 1
_HEADLINE = ("frames", "miou", "miou_realtime", "pixel_accuracy", "iou", "found", "precise")


class Comparison:
    """`mask_sets` are those of all the sources that will be added."""

    def __init__(
        self,
        drive: FootageToScore,
        mask_sets: Sequence[LabelSet],
        label_set_name: str | None = None,
        coarser: Classes = (),
    ) -> None:
        self._drive = drive
        if not drive.labels:
            self._label_set = mask_sets[0]
        elif label_set_name:
            everyones = tuple(each for mask_set in mask_sets for each in mask_set.classes)
            self._label_set = find_label_set(label_set_name, everyones)
        else:
            self._label_set = drive.declared_label_set or _likely_label_set(mask_sets[0])
        is_in_train_ids = self._label_set.name == "train_ids"
        if is_in_train_ids and any(OBSTACLE in each.classes for each in mask_sets):
            self._label_set = with_obstacle(self._label_set)
        self.common = _in_common(self._label_set if drive.labels else None, mask_sets, coarser)
        boxed = drive.boxed.label_set if drive.boxed else None
        self._of_boxes = _in_common(boxed, mask_sets, coarser)
        self.runs: list[dict[str, Any]] = []
        self.worst_frames: list[list[WorstFrame]] = []  # per run

    def add(self, source: MaskSource) -> dict[str, Any]:
        boxed = self._drive.boxed.label_set.classes if self._drive.boxed else ()
        boxes = BoxScores(boxed, source.mask_set.classes, self._of_boxes)
        scorecard = Scorecard(self._drive, self._label_set, source.mask_set, self.common, boxes)
        measured = source.run(scorecard)
        self.runs.append({"name": source.name, "settings": source.settings, **measured})
        self.worst_frames.append(scorecard.worst)
        return self.runs[-1]

    def metrics(self) -> dict[str, Any]:
        """As in metrics.json."""
        drive = self._drive
        return {
            "format_version": METRICS_VERSION,
            **{key: self.runs[0][key] for key in _HEADLINE},
            "input": {
                "path": str(drive.path),
                "camera_topic": getattr(drive.footage, "topic", None),
                "labels": drive.labels.origin if drive.labels else None,
                "label_set": self._label_set.name if drive.labels else None,
                "all_boxed": drive.boxed and drive.boxed.all_boxed,
                "credit": getattr(drive.footage, "credit", None),
            },
            "damage": list(drive.footage.damage),
            "classes": {each.name: each.color for each in self.common.classes},
            "merged_classes": self._of_boxes.merged_into | self.common.merged_into,
            "classes_left_out": self.common.left_out if drive.labels else [],
            "boxes_left_out": [
                each.name
                for each in (drive.boxed.label_set.classes if drive.boxed else ())
                if each.name in self._of_boxes.left_out
            ],
            "hardware": describe_hardware(),
            "runs": _named_apart(self.runs),
        }


def _in_common(
    labels: LabelSet | None, mask_sets: Sequence[LabelSet], coarser: Classes
) -> CommonClasses:
    parties = [labels, *mask_sets] if labels else mask_sets
    common = CommonClasses(parties, coarser)
    if labels and not common.shared:
        lists = dict.fromkeys(", ".join(each.name for each in one.classes) for one in parties)
        raise InputError(
            f"the labels and the models share no class ({'; against '.join(lists)}); "
            "give like classes one name, in classes.yaml or with a --label-set file"
        )
    return common


def _likely_label_set(mask_set: LabelSet) -> LabelSet:
    """Train ids with the model's further classes, unless the model has ids of its own."""
    train_ids = {each.name: each.id for each in CITYSCAPES}
    further = tuple(each for each in mask_set.classes if each.name not in train_ids)
    if further in ((), (OBSTACLE,)):
        return LabelSet.of(CITYSCAPES)
    if all(each.id >= len(CITYSCAPES) for each in further):
        return LabelSet.of(CITYSCAPES + further)
    return mask_set


def _named_apart(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Every training run writes a `weights.safetensors`, so their folders tell them apart."""
    files = {Path(each["settings"].get("weights", "")) for each in runs}
    uses = Counter(file.name for file in files)

    def renamed(run: dict[str, Any]) -> dict[str, Any]:
        file = Path(run["settings"].get("weights", ""))
        longer = f"{file.parent.name}/{file.name}".lstrip("/")
        return (
            run | {"name": run["name"].replace(file.name, longer)} if uses[file.name] > 1 else run
        )

    return [renamed(each) for each in runs]
