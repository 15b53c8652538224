"""Recorded frames, whatever they are stored in."""

import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.images.pixels import Pixels

_SKIPS_LOGGED = 10
_FRAMES_AHEAD = 2

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    name: str  # a relative path without suffix, unique within its footage
    rgb: Rgb
    stamp: int  # of its header, in nanoseconds
    time: int  # when it was recorded, in nanoseconds
    frame_id: str = "camera"
    pixels: Pixels | None = None  # as its camera sent them, which the node would shrink first


class Footage(ABC):
    """Can be iterated more than once, and holds one frame at a time."""

    count: int | None  # of frames, where it is known
    rate = 10.0  # frames a second
    is_video = True
    files: Sequence[Path] = ()  # that it reads
    names: Sequence[str] | None = None  # of its frames, unless they are numbered
    skipped = 0  # unreadable frames in the latest pass
    damage: Sequence[str] = ()  # where data is lost, even if no one can count its frames

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...

    def __iter__(self) -> Iterator[Frame]:
        self.skipped = 0
        return self._read()

    def sample(self, at_most: int) -> Iterator[Frame]:
        """Frames from all over the footage, in order, and the same ones each time."""
        total = self.count or sum(1 for _ in self)
        self.skipped = 0
        wanted = min(at_most, total)
        return self._read_only([n * total // wanted for n in range(wanted)])

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The frames with these rising numbers. Storage that can skip the others does."""
        wanted = set(numbers)
        return (frame for number, frame in enumerate(self._read()) if number in wanted)

    def check_all_was_read(self) -> None:
        """Call after the last frame, so that one bad frame does not cost the others' results."""
        of_all = f" of {self.count}" if self.count and self.count >= self.skipped else ""
        counted = [f"{self.skipped}{of_all} frames were unreadable and skipped"]
        if losses := [*self.damage[:1], *(counted if self.skipped else ())]:
            raise InputError("; ".join(losses))

    def _skip(self, cause: object, count: int = 1) -> None:
        if self.skipped < _SKIPS_LOGGED:
            log.warning("Skipped: %s", cause)
        self.skipped += count

    def _numbered(self, index: int, rgb: Rgb, name: str | None = None) -> Frame:
        """For storage without stamps. They start at one second, as zero means "not set"."""
        stamp = NANOSECONDS + round(index * NANOSECONDS / self.rate)
        return Frame(name or f"{index:06d}", rgb, stamp, stamp)


def spread_sample(footage: Footage, at_most: int) -> list[Rgb]:
    if frames := [frame.rgb for frame in footage.sample(at_most)]:
        return frames
    raise InputError("no frame is readable; see the messages above")


def read_ahead(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Another thread decodes the next frames while the caller works on this one."""
    source = iter(frames)
    with ThreadPoolExecutor(1, "read_ahead") as thread:
        coming = deque(thread.submit(next, source, None) for _ in range(_FRAMES_AHEAD))
        while frame := coming.popleft().result():
            coming.append(thread.submit(next, source, None))
            yield frame


def paced(frames: Iterable[Frame], speed: float) -> Iterator[Frame]:
    """Yield each frame when it is due. After a stall it carries on, without a burst."""
    due, previous = 0.0, None
    for frame in frames:
        gap = 0 if previous is None else (frame.time - previous) / NANOSECONDS / speed
        due, previous = max(due + gap, time.monotonic()), frame.time
        time.sleep(max(0, due - time.monotonic()))
        yield frame
