"""Everything that is measured of one model on one drive, gathered frame by frame."""

import heapq
from array import array
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_text
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.evaluation.scores import Confusion, Scores
from rt_seg_ros.images.overlays import colorize
from rt_seg_ros.sources.footage import Frame

_WORST_KEPT = 5
_PICTURE_WIDTH = 480
_WRONG = (255, 40, 40)


@dataclass(order=True)
class WorstFrame:
    wrong: float  # percent of its labelled pixels
    name: str
    stamp: str = field(compare=False)
    pictures: dict[str, Rgb] = field(compare=False)


class Scorecard:
    def __init__(
        self, drive: FootageToScore, label_set: LabelSet, mask_set: LabelSet, common: CommonClasses
    ) -> None:
        self.drive, self.label_set, self.mask_set, self._common = drive, label_set, mask_set, common
        self._label_table, self._mask_table = common.table(label_set), common.table(mask_set)
        self._paired = Confusion()
        self._realtime: Confusion | None = None  # only a node's masks have arrival times
        self._frames = self._labelled = self._scored = 0
        self._began: int | None = None
        self._previous: Mask | None = None
        self._seconds, self._latencies = array("d"), array("d")
        self._shares, self._flicker = array("f"), array("f")
        self.worst: list[WorstFrame] = []

    def add(self, frame: Frame, mask: Mask | None, milliseconds: float) -> Mask | None:
        """`mask` is None for a dropped frame. Returns the frame's label, if it has one."""
        self._frames += 1
        self._began = frame.time if self._began is None else self._began
        label = self.drive.labels.find(frame, self.label_set) if self.drive.labels else None
        if label is not None:
            self._labelled += 1
        if mask is None:
            return label
        predicted = cv2.LUT(mask, self._mask_table)
        self._seconds.append((frame.time - self._began) / NANOSECONDS)
        self._latencies.append(milliseconds)
        counts = np.bincount(predicted.ravel(), minlength=self._common.none + 1)[:-1]
        self._shares.extend(100 * counts / mask.size)
        if self._previous is not None and self._previous.shape == predicted.shape:
            self._flicker.append(100 * np.mean(self._previous != predicted))
        self._previous = predicted
        if label is not None:
            self._scored += 1
            self._paired.add(label, mask)
            self._keep_if_among_worst(frame, predicted, cv2.LUT(label, self._label_table))
        return label

    def add_realtime(self, label: Mask, held: Mask | None) -> None:
        """`held` is the newest mask that had arrived when the label's frame came."""
        if held is None or held.shape != label.shape:
            held = np.full_like(label, UNLABELLED)
        self._realtime = self._realtime or Confusion()
        self._realtime.add(label, held)

    def metrics(self) -> dict[str, Any]:
        if not self._latencies:
            raise InputError("no frame has a mask; check the messages above, and the header stamps")
        names = [each.name for each in self._common.classes]
        shares = np.reshape(self._shares, (-1, len(names))).astype(float).round(2)
        latencies = np.round(self._latencies, 2)
        percentiles = np.percentile(latencies, [50, 95, 99, 100]).round(2).tolist()
        labels = self.drive.labels
        scores = self._scores() if labels else None
        return {
            "frames": self._frames,
            "frames_unreadable": self.drive.footage.skipped,
            "frames_answered": len(latencies),
            "frames_dropped": self._frames - len(latencies),
            "frames_scored": self._scored,
            "frames_without_label": self._frames - self._labelled,
            "labels_without_frame": len(labels or ()) - self._labelled,
            "miou": scores and scores.miou,
            "miou_realtime": self._scores_of(self._realtime).miou if self._realtime else None,
            "pixel_accuracy": scores and scores.pixel_accuracy,
            "iou": scores.iou if scores else {},
            "confusion": scores and scores.matrix.tolist(),
            "latency_ms": dict(zip(("median", "p95", "p99", "max"), percentiles, strict=True)),
            "flicker": float(np.mean(self._flicker)) if self._flicker else None,
            "worst_frames": [
                {"name": each.name, "stamp": each.stamp, "wrong": each.wrong}
                for each in sorted(self.worst, reverse=True)
            ],
            "timeline": {
                "seconds": np.round(self._seconds, 3).tolist(),
                "latency_ms": latencies.tolist(),
                "class_shares": dict(zip(names, shares.T.tolist(), strict=True)),
            },
        }

    def _scores_of(self, confusion: Confusion) -> Scores:
        return confusion.scores(self.label_set, self.mask_set, self._common)

    def _scores(self) -> Scores:
        if not self._scored:
            raise InputError(
                f"none of the {len(self.drive.labels or ())} labels has a frame with a mask; "
                "give each label its frame's header stamp (in a bag) or name (in a folder)"
            )
        if self.label_set.name in LABEL_SETS:  # a mapping file is the user's last word
            self._paired.check_fit(self.label_set, self.mask_set, "--label-set")
        scores = self._scores_of(self._paired)
        if not scores.iou:
            raise InputError(
                f"read as {self.label_set.name}, no pixel is labelled; see --label-set"
            )
        return scores

    def check_mask_set(self) -> None:
        if self._scored and self.mask_set.name in LABEL_SETS:
            self._paired.swapped().check_fit(self.mask_set, self.label_set, "--mask-set")

    def _keep_if_among_worst(self, frame: Frame, predicted: Mask, true: Mask) -> None:
        labelled = true != self._common.none
        wrong = labelled & (predicted != true)
        share = float(100 * wrong.sum() / max(labelled.sum(), 1))
        if len(self.worst) == _WORST_KEPT and share <= self.worst[0].wrong:
            return
        full = Size.of(frame.rgb)
        size = _PICTURE_WIDTH, int(np.clip(_PICTURE_WIDTH * full.height / full.width, 1, 960))
        pictures = {
            "image": frame.rgb,
            "prediction": colorize(predicted, self._common.classes),
            "label": colorize(true, self._common.classes),
            "error": np.where(wrong[..., None], np.array(_WRONG, np.uint8), frame.rgb // 3),
        }
        small = {k: cv2.resize(v, size, interpolation=cv2.INTER_AREA) for k, v in pictures.items()}
        heapq.heappush(self.worst, WorstFrame(share, frame.name, stamp_text(frame.stamp), small))
        if len(self.worst) > _WORST_KEPT:
            heapq.heappop(self.worst)
