"""Everything that is measured of one model on one drive, gathered frame by frame."""

from functools import cached_property, partial
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_text
from rt_seg_ros.evaluation.box_scores import BoxScores
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.evaluation.mask_stores import Seen, Shelf
from rt_seg_ros.evaluation.obstacle_scores import ObstacleScores
from rt_seg_ros.evaluation.scores import Confusion, Scores
from rt_seg_ros.evaluation.timeline import Timeline
from rt_seg_ros.evaluation.worst_frames import WorstFrame, small
from rt_seg_ros.sources.footage import Frame

_WORST_KEPT = 5


class Scorecard:
    """`see` each frame, then `add` it with its mask; at once, or when all masks have come."""

    def __init__(
        self,
        drive: FootageToScore,
        label_set: LabelSet,
        mask_set: LabelSet,
        common: CommonClasses,
        boxes: BoxScores,
    ) -> None:
        self.drive, self.label_set, self.mask_set, self._common = drive, label_set, mask_set, common
        self._label_table, self._mask_table = common.table(label_set), common.table(mask_set)
        self._timeline = Timeline(common, self._mask_table)
        self._paired = Confusion()
        self._boxes, self._obstacles = boxes, ObstacleScores(label_set, mask_set)
        self._realtime: Confusion | None = None  # only a node's masks have arrival times
        self._frames = self._labelled = self._scored = 0
        self._began: int | None = None
        self.worst: list[WorstFrame] = []  # the worst first

    def see(self, frame: Frame, *, for_later: bool = False) -> Seen:
        """With `for_later`, the result does not hold on to the frame."""
        if self.drive.may_be_stills:
            self._timeline.watch_for_jumps(frame.rgb)
        picture: Any = partial(small, frame.rgb)
        if for_later:
            is_labelled = self.drive.labels and self.drive.labels.has(frame)
            picture = self._shelf.put(picture()) if is_labelled else None
        return Seen(frame.name, frame.stamp, frame.time, Size.of(frame.rgb), picture)

    def add(self, frame: Seen, mask: Mask | None, milliseconds: float | None) -> Mask | None:
        """`mask` is None for a dropped frame. Returns the frame's label, if it has one."""
        self._frames += 1
        self._began = frame.time if self._began is None else self._began
        label = self.drive.labels.find(frame, self.label_set) if self.drive.labels else None
        boxed = self.drive.boxed
        boxes = (
            boxed.boxes(frame.name, frame.size) if boxed and frame.name in boxed.labels else None
        )
        is_labelled = label is not None or boxes is not None
        self._labelled += is_labelled
        self._scored += is_labelled and mask is not None
        if mask is not None:
            self._timeline.add((frame.time - self._began) / NANOSECONDS, mask, milliseconds)
        if mask is not None and boxes is not None:
            self._boxes.add(boxes, self.mask_set.class_ids(mask))
        if mask is not None and label is not None:
            self._obstacles.add(label, mask)
            self._keep_if_among_worst(frame, label, mask, self._paired.add(label, mask))
        return label

    def add_realtime(self, label: Mask, held: Mask | None) -> None:
        """`held` is the newest mask that had arrived when the label's frame came."""
        if held is None or held.shape != label.shape:
            held = np.full_like(label, UNLABELLED)
        self._realtime = self._realtime or Confusion()
        self._realtime.add(label, held)

    def metrics(self) -> dict[str, Any]:
        if not self._timeline:
            raise InputError("no frame has a mask; check the messages above, and the header stamps")
        scores = self._scores() if self.drive.labels else None
        labels = self.drive.boxed.labels if self.drive.boxed else self.drive.labels
        found, precise = self._boxes.found, self._boxes.precise
        return {
            "frames": self._frames,
            "frames_unreadable": self.drive.footage.skipped,
            "frames_answered": len(self._timeline),
            "frames_dropped": self._frames - len(self._timeline),
            "frames_scored": self._scored,
            "frames_without_label": self._frames - self._labelled,
            "labels_without_frame": len(labels or ()) - self._labelled,
            "miou": scores and scores.miou,
            "miou_labelled": scores and scores.labelled_miou,
            "miou_realtime": self._scores_of(self._realtime).miou if self._realtime else None,
            "pixel_accuracy": scores and scores.pixel_accuracy,
            "iou": scores.iou if scores else {},
            "objects": self._boxes.objects,
            "found": found,
            "precise": precise,
            "mean_found": fmean(found.values()) if found else None,
            "mean_precise": fmean(precise[name] for name in found) if found else None,
            "obstacles": self._obstacles.objects,
            "obstacles_seen": self._obstacles.seen,
            "road_kept": self._obstacles.road_kept,
            "confusion": scores and scores.matrix.tolist(),
            "worst_frames": [
                {"name": each.name, "stamp": each.stamp, "wrong": each.wrong} for each in self.worst
            ],
            **self._timeline.metrics(),
        }

    def check_mask_set(self) -> None:
        if self._scored and self.mask_set.name in LABEL_SETS:
            self._paired.swapped().check_fit(self.mask_set, self.label_set, "--mask-set")

    @cached_property
    def _shelf(self) -> Shelf:
        return Shelf()

    def _scores_of(self, confusion: Confusion) -> Scores:
        return confusion.scores(self.label_set, self.mask_set, self._common)

    def _scores(self) -> Scores:
        if not self._scored:
            raise InputError(
                f"none of the {len(self.drive.labels or ())} labels has a frame with a mask; "
                "give each label its frame's header stamp (in a bag) or name (in a folder)"
            )
        self._refuse_black_and_white()
        if self.label_set.name in LABEL_SETS:  # a mapping file is the user's last word
            self._paired.check_fit(self.label_set, self.mask_set, "--label-set")
        scores = self._scores_of(self._paired)
        if not scores.iou:
            raise InputError(
                f"read as {self.label_set.name}, no pixel is labelled with a class of the model's; "
                "see --label-set"
            )
        return scores

    def _refuse_black_and_white(self) -> None:
        """Two classes are often saved as 0 and 255, and the second would go unscored."""
        meanings = self.label_set.meanings
        is_binary = meanings.keys() == {0, 1, UNLABELLED} and meanings[1] and meanings[0]
        if is_binary and not meanings[UNLABELLED] and self._paired.label_values == [0, UNLABELLED]:
            raise InputError(
                "the labels hold only 0 and 255, and 255 means unlabelled; if it marks a class, "
                "give that class `value: 255` in classes.yaml, or use a --label-set file"
            )

    def _keep_if_among_worst(self, frame: Seen, label: Mask, mask: Mask, counts: Any) -> None:
        labelled = self._label_table != self._common.none
        total, right = counts[labelled].sum(), counts[self._right_pairs].sum()
        wrong = float(100 * (total - right) / max(total, 1))
        if len(self.worst) < _WORST_KEPT or wrong > self.worst[-1].wrong:
            predicted = cv2.LUT(small(mask), self._mask_table)
            true = cv2.LUT(small(label), self._label_table)
            stamp = stamp_text(frame.stamp)
            new = WorstFrame(wrong, frame.name, stamp, frame.picture(), predicted, true)
            self.worst = sorted([*self.worst, new], key=lambda each: -each.wrong)[:_WORST_KEPT]

    @cached_property
    def _right_pairs(self) -> Any:
        true = self._label_table[:, None]
        return np.nonzero((true == self._mask_table) & (true != self._common.none))
