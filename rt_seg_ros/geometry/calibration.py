"""What a CameraInfo says, and which one holds for a mask."""

from collections import deque
from dataclasses import dataclass
from math import radians, tan
from typing import Any

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of

_CHANGES_KEPT = 64  # a zoom lens makes one a frame
_LONGEST_LEAD = 5 * NANOSECONDS  # over a frame's mask; more means that the clocks differ


@dataclass(frozen=True)
class Calibration:
    """`size`, `offset` and `region` are in the sensor's pixels, before binning (REP 104)."""

    frame: str
    size: Size
    offset: tuple[int, int]
    region: Size
    binning: tuple[int, int]
    model: str
    d: tuple[float, ...]
    k: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]

    @classmethod
    def of(cls, info: Any) -> "Calibration":
        roi = info.roi
        return cls(
            info.header.frame_id,
            Size(info.width, info.height),
            (roi.x_offset, roi.y_offset),
            Size(roi.width or info.width, roi.height or info.height),
            (info.binning_x or 1, info.binning_y or 1),
            info.distortion_model,
            *(tuple(map(float, numbers)) for numbers in (info.d, info.k, info.r, info.p)),
        )

    @classmethod
    def ideal(cls, size: Size, field_of_view: float) -> "Calibration":
        """Square pixels, no distortion, and that many degrees from the left edge to the right."""
        focal = size.width / 2 / tan(radians(field_of_view) / 2)
        rows = (focal, 0, (size.width - 1) / 2), (0, focal, (size.height - 1) / 2), (0, 0, 1)
        k, p = (tuple(x for row in rows for x in (*row, *more)) for more in ((), (0,)))
        return cls("", size, (0, 0), size, (1, 1), "", (), k, (0.0,) * 9, p)


class CalibrationHistory:
    """A new calibration arrives with its frame, ahead of the masks of earlier frames."""

    def __init__(self) -> None:
        self._changes: deque[tuple[int, Calibration]] = deque(maxlen=_CHANGES_KEPT)

    def add(self, info: Any) -> None:
        stamp, calibration = stamp_of(info), Calibration.of(info)
        while self._changes and stamp <= self._changes[-1][0]:  # a bag has looped, or no stamps
            self._changes.pop()
        if not self._changes or calibration != self._changes[-1][1]:
            self._changes.append((stamp, calibration))

    def at(self, stamp: int) -> Calibration | None:
        for since, calibration in reversed(self._changes):
            if not 0 < since - stamp <= _LONGEST_LEAD:
                return calibration
        return self._changes[0][1] if self._changes else None
