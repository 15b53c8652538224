"""What is measured of a run without labels: latency, class shares and flicker."""

from array import array
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.pixel_counts import count_values
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.sources.varied import thumbnail

# Grey levels between neighbours' thumbnails: a drive at 15 Hz has 2, unrelated streets over 30.
_UNRELATED = 12


class Timeline:
    def __init__(self, common: CommonClasses, table: Mask) -> None:
        self._names, self._table = [each.name for each in common.classes], table
        self._merges = np.bincount(table)[: common.none].max() > 1
        self._seconds, self._latencies = array("d"), array("d")
        self._shares, self._flicker, self._jumps = array("f"), array("f"), array("f")
        self._previous: Mask | None = None
        self._previous_look: Floats | None = None

    def __len__(self) -> int:
        return len(self._seconds)

    def watch_for_jumps(self, rgb: Rgb) -> None:
        """For frames that may be unrelated stills, between which masks are meant to change."""
        look = thumbnail(rgb)
        if self._previous_look is not None:
            self._jumps.append(np.abs(look - self._previous_look).mean())
        self._previous_look = look

    def add(self, seconds: float, mask: Mask, milliseconds: float | None) -> None:
        """`milliseconds` is None where the network did not run."""
        self._seconds.append(seconds)
        self._latencies.append(np.nan if milliseconds is None else milliseconds)
        counts = np.bincount(self._table, count_values(mask), len(self._names) + 1)[:-1]
        self._shares.extend(100 * counts / mask.size)
        classes = cv2.LUT(mask, self._table) if self._merges else mask
        if self._previous is not None and self._previous.shape == mask.shape:
            self._flicker.append(100 * np.count_nonzero(self._previous != classes) / mask.size)
        self._previous = classes

    def metrics(self) -> dict[str, Any]:
        shares = np.reshape(self._shares, (-1, len(self._names))).astype(float).round(2)
        latencies = np.round(self._latencies, 2)
        timed = latencies[~np.isnan(latencies)].tolist() or [0.0]
        unrelated = bool(self._jumps) and np.median(self._jumps) > _UNRELATED
        return {
            "frames_blind": int(np.isnan(latencies).sum()),
            "latency_ms": percentiles(timed),
            "flicker": float(np.mean(self._flicker)) if self._flicker and not unrelated else None,
            "timeline": {
                "seconds": np.round(self._seconds, 3).tolist(),
                "latency_ms": np.nan_to_num(latencies).tolist(),
                "class_shares": dict(zip(self._names, shares.T.tolist(), strict=True)),
            },
        }


def percentiles(latencies: list[float]) -> dict[str, float]:
    figures = np.percentile(latencies, [50, 95, 99, 100]).round(2).tolist()
    return dict(zip(("median", "p95", "p99", "max"), figures, strict=True))
