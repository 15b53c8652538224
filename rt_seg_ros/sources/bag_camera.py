"""A bag's camera topic as footage, decoded by the node's own code."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.sources.bag import Bag
from rt_seg_ros.sources.footage import Footage, Frame

_NO_CAMERA = re.compile(r"/labels(/compressed)?$|/compressedDepth$|/segmentation/")
_CODECS = {"h264": "h264", "h265": "hevc", "hevc": "hevc"}


class BagCamera(Footage):
    def __init__(
        self, path: Path, topic: str | None, other_topics: Collection[str], bit_depth: int
    ) -> None:
        self.bag, self._bit_depth = Bag(path), bit_depth
        self.topic = topic or _only_camera(self.bag, other_topics)
        self.bag.require_image_topic(self.topic, "--camera-topic")
        self.count: int = self.bag.counts[self.topic]
        if self.count > 1 and self.bag.seconds > 1e-3:
            self.rate = (self.count - 1) / self.bag.seconds

    def _read(self) -> Iterator[Frame]:
        messages = self.bag.messages(self.topic)
        first = next(messages, None)
        if first is None:
            raise InputError(f"no message on {self.topic} is readable; repair {self.bag.path}")
        spelling = getattr(first[0], "format", "").lower().replace(".", "")
        codec = next((codec for name, codec in _CODECS.items() if name in spelling), None)
        numbered = enumerate(chain([first], messages))
        yield from self._decode_video(numbered, codec) if codec else self._decode_images(numbered)

    def _decode_images(self, messages: Iterator[tuple[int, tuple[Any, int]]]) -> Iterator[Frame]:
        decode = Decoder(self._bit_depth)
        for index, (message, time) in messages:
            try:
                rgb = decode(message)
            except InputError as error:
                self._skip(f"message {index} on {self.topic}: {error}")
            else:
                yield _frame(index, message, time, rgb)

    def _decode_video(
        self, messages: Iterator[tuple[int, tuple[Any, int]]], codec: str
    ) -> Iterator[Frame]:
        """Each message holds one picture. The decoder may return it some messages later."""
        import av

        decoder = av.CodecContext.create(codec, "r")
        waiting: dict[int, tuple[Any, int]] = {}

        def pictures(packet: Any) -> Iterator[Frame]:
            with suppress(av.FFmpegError):  # its message stays in `waiting`
                for picture in decoder.decode(packet):
                    if picture.pts in waiting and not picture.is_corrupt:
                        message, time = waiting.pop(picture.pts)
                        yield _frame(picture.pts, message, time, picture.to_ndarray(format="rgb24"))

        for index, (message, time) in messages:
            packet = av.Packet(bytes(message.data))
            packet.pts, message.data = index, None
            waiting[index] = message, time
            if packet.size:  # an empty one would end the stream
                yield from pictures(packet)
        yield from pictures(None)
        for index in waiting:
            self._skip(
                f"message {index} on {self.topic} is damaged, or precedes the first key frame"
            )


def _frame(index: int, message: Any, time: int, rgb: Rgb) -> Frame:
    return Frame(f"{index:06d}", rgb, stamp_of(message), time, message.header.frame_id)


def _only_camera(bag: Bag, other_topics: Collection[str]) -> str:
    cameras = [t for t in bag.image_topics if t not in other_topics and not _NO_CAMERA.search(t)]
    if len(cameras) == 1:
        return cameras[0]
    problem = "several cameras, so pick one with --camera-topic" if cameras else "no camera images"
    raise InputError(f"{bag.path} has {problem}; {bag.listing()}")
