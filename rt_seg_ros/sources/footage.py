"""Recorded frames, whatever they are stored in."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS

_SKIPS_LOGGED = 10

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    name: str  # a relative path without suffix, unique within its footage
    rgb: Rgb
    stamp: int  # of its header, in nanoseconds
    time: int  # when it was recorded, in nanoseconds
    frame_id: str = "camera"


class Footage(ABC):
    """Can be iterated more than once, and holds one frame at a time."""

    count: int | None  # of frames, where it is known
    rate = 10.0  # frames a second
    is_video = True
    skipped = 0  # unreadable frames in the latest pass

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...

    def __iter__(self) -> Iterator[Frame]:
        self.skipped = 0
        return self._read()

    def check_all_was_read(self) -> None:
        """Call after the last frame, so that one bad frame does not cost the others' results."""
        if self.skipped:
            raise InputError(f"{self.skipped} of {self.count} frames were unreadable and skipped")

    def _skip(self, cause: object) -> None:
        self.skipped += 1
        if self.skipped <= _SKIPS_LOGGED:
            log.warning("Skipped: %s", cause)

    def _numbered(self, index: int, rgb: Rgb, name: str | None = None) -> Frame:
        """For storage without stamps. They start at one second, as zero means "not set"."""
        stamp = NANOSECONDS + round(index * NANOSECONDS / self.rate)
        return Frame(name or f"{index:06d}", rgb, stamp, stamp)


def spread_sample(footage: Footage, at_most: int) -> list[Rgb]:
    """Evenly spaced over all of it, however long it turns out to be."""
    kept: list[Rgb] = []
    spacing = 1
    for index, frame in enumerate(footage):
        if index % spacing == 0:
            kept.append(frame.rgb)
        if len(kept) > at_most:
            kept, spacing = kept[::2], 2 * spacing
    if not kept:
        raise InputError("no frame is readable; see the messages above")
    return kept


def paced(frames: Iterable[Frame], speed: float) -> Iterator[Frame]:
    """Yield each frame when it is due. After a stall it carries on, without a burst."""
    due, previous = 0.0, None
    for frame in frames:
        gap = 0 if previous is None else (frame.time - previous) / NANOSECONDS / speed
        due, previous = max(due + gap, time.monotonic()), frame.time
        time.sleep(max(0, due - time.monotonic()))
        yield frame
