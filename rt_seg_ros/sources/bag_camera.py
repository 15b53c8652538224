"""A bag's camera topic as footage, decoded by the node's own code."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.sources.bag import Bag
from rt_seg_ros.sources.footage import Footage, Frame
from rt_seg_ros.sources.video.packets import codec_named

_NO_CAMERA = re.compile(r"/labels(/compressed)?$|/compressedDepth$|/segmentation/")
_PAUSE = 10  # times the usual gap between frames


class BagCamera(Footage):
    def __init__(
        self, path: Path, topic: str | None, other_topics: Collection[str], bit_depth: int
    ) -> None:
        self.bag, self._bit_depth = Bag(path), bit_depth
        self.files, self.damage = self.bag.files, self.bag.damage
        self.topic = topic or _only_camera(self.bag, other_topics)
        self.bag.require_image_topic(self.topic, "--camera-topic")
        self._stored = self.bag.stored(self.topic)
        self.count: int = len(self._stored) + self.bag.lost[self.topic]
        self.rate = _rate([entry.time for _, entry in self._stored]) or self.rate

    def _read(self) -> Iterator[Frame]:
        return self._read_only(range(self.count))

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        found = [number for number in numbers if number < len(self._stored)]
        spelling = self._format()
        yield from self._video(found, spelling) if codec_named(spelling) else self._images(found)
        if lost := len(numbers) - len(found):
            self._skip(f"{lost} messages on {self.topic} are lost", lost)

    def _format(self) -> str:
        for stored in self._stored:
            with suppress(InputError):
                return getattr(self.bag.read(stored), "format", "")
        cause = "".join(f" ({each})" for each in self.damage[:1])
        raise InputError(f"no message on {self.topic} is readable{cause}; give another copy")

    def _images(self, numbers: Sequence[int]) -> Iterator[Frame]:
        decoder = Decoder(self._bit_depth)
        for number in numbers:
            try:
                message = self.bag.read(self._stored[number])
                pixels = decoder.unpack(message)
                rgb = pixels.rgb()
            except InputError as error:
                self._skip(f"message {number} on {self.topic}: {error}")
            else:
                yield self._frame(number, message, rgb)._replace(pixels=pixels)

    def _video(self, numbers: Sequence[int], spelling: str) -> Iterator[Frame]:
        from rt_seg_ros.sources.video.messages import decode_messages  # only video needs PyAV

        only = numbers if len(numbers) < len(self._stored) else None
        for number, message, rgb in decode_messages(self._messages(), spelling, self.rate, only):
            if rgb is None:
                self._skip(
                    f"message {number} on {self.topic} is damaged, or needs one that is damaged, "
                    "lost, or older than the recording"
                )
            else:
                yield self._frame(number, message, rgb)

    def _messages(self) -> Iterator[Any]:
        for stored in self._stored:
            try:
                yield self.bag.read(stored)
            except InputError:
                yield None

    def _frame(self, number: int, message: Any, rgb: Rgb) -> Frame:
        time = self._stored[number][1].time
        return Frame(f"{number:06d}", rgb, stamp_of(message), time, message.header.frame_id)


def _rate(times: list[int]) -> float | None:
    """On average, without pauses. Some converters give all messages one time."""
    gaps = np.array([later - earlier for earlier, later in pairwise(times)]) / NANOSECONDS
    gaps = gaps[gaps >= 0]
    if gaps.size:
        gaps = gaps[gaps <= _PAUSE * np.sort(gaps)[3 * len(gaps) // 4]]
    return float(1 / gaps.mean()) if gaps.sum() > 1e-3 else None


def _only_camera(bag: Bag, other_topics: Collection[str]) -> str:
    cameras = [t for t in bag.image_topics if t not in other_topics and not _NO_CAMERA.search(t)]
    if len(cameras) == 1:
        return cameras[0]
    problem = "several cameras, so pick one with --camera-topic" if cameras else "no camera images"
    raise InputError(f"{bag.path} has {problem}; {bag.listing()}")
