"""Scores several sources of masks on one drive, in one set of classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet, find_label_set
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.evaluation.hardware import describe_hardware
from rt_seg_ros.evaluation.mask_sources import MaskSource
from rt_seg_ros.evaluation.scorecard import Scorecard, WorstFrame

METRICS_VERSION = 1
_HEADLINE = ("frames", "miou", "miou_realtime", "pixel_accuracy", "iou")


@dataclass(frozen=True)
class Comparison:
    metrics: dict[str, Any]  # as in metrics.json
    worst_frames: list[list[WorstFrame]]  # per run


def compare(
    path: Path, drive: FootageToScore, sources: Sequence[MaskSource], label_set_name: str | None
) -> Comparison:
    mask_sets = [each.mask_set for each in sources]
    label_set = _label_set(label_set_name or drive.declared_label_set, mask_sets[0])
    common = CommonClasses([label_set, *mask_sets] if drive.labels else mask_sets)
    runs, worst_frames = [], []
    for source in sources:
        scorecard = Scorecard(drive, label_set, source.mask_set, common)
        measured = source.run(scorecard)
        runs.append({"name": source.name, "settings": source.settings, **measured})
        worst_frames.append(sorted(scorecard.worst, reverse=True))
    metrics = {
        "format_version": METRICS_VERSION,
        **{key: runs[0][key] for key in _HEADLINE},
        "input": {
            "path": str(path),
            "camera_topic": getattr(drive.footage, "topic", None),
            "labels": drive.labels.origin if drive.labels else None,
            "label_set": label_set.name if drive.labels else None,
        },
        "damage": drive.bag.damage if drive.bag else [],
        "classes": {each.name: each.color for each in common.classes},
        "merged_classes": common.merged_into,
        "hardware": describe_hardware(),
        "runs": runs,
    }
    return Comparison(metrics, worst_frames)


def _label_set(given: LabelSet | str | None, mask_set: LabelSet) -> LabelSet:
    if isinstance(given, LabelSet):
        return given
    if given:
        return find_label_set(given, mask_set.classes)
    is_road_model = {c.name for c in mask_set.classes} <= {c.name for c in CITYSCAPES}
    return LABEL_SETS["train_ids"] if is_road_model else mask_set
