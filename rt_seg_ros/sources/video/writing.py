"""Writes an H.264 video that every player and browser shows, at the least cost a frame."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.safe_files import replacing
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS

_TICKS = 90_000  # a second
_LONGEST_PAUSE = 60 * _TICKS  # a longer one is a clock that was set
_SHORTEST_GAP = _TICKS // 10_000
_ENCODING = {"preset": "ultrafast", "qp": "28"}  # a fixed quantiser spares the rate control
_BT_601 = 6  # FFmpeg's name for OpenCV's colours


class VideoWriter:
    """The first frame sets the size, and each frame is shown at its own time."""

    def __init__(self, container: Any, rate: float) -> None:
        self._container = container
        self._period = min(max(round(_TICKS / rate), _SHORTEST_GAP), _LONGEST_PAUSE)
        self._stream: Any = None
        self._tick, self._time = 0, 0

    def add(self, rgb: Rgb, time: int) -> None:
        time = time * _TICKS // NANOSECONDS
        if self._stream is None:
            self._stream = self._open(Size.of(rgb))
        else:
            gap = time - self._time
            self._tick += gap if _SHORTEST_GAP <= gap <= _LONGEST_PAUSE else self._period
        self._time = time
        size = Size(self._stream.width, self._stream.height)
        fitted = rgb if Size.of(rgb) == size else cv2.resize(rgb, size)
        planes = cv2.cvtColor(fitted, cv2.COLOR_RGB2YUV_I420)
        picture = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        picture.pts = self._tick
        self._encode(picture)

    def finish(self) -> None:
        if self._stream is not None:
            self._encode(None)

    def _open(self, size: Size) -> Any:
        rate = Fraction(_TICKS, self._period)
        stream = self._container.add_stream("libx264", rate, options=_ENCODING)
        codec = stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in size)  # it takes even sides only
        codec.colorspace = _BT_601
        codec.time_base = stream.time_base = Fraction(1, _TICKS)
        codec.thread_count = max(len(os.sched_getaffinity(0)) // 4, 1)  # the network needs the rest
        return stream

    def _encode(self, picture: Any) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._period  # only the last one's counts
            self._container.mux(packet)


@contextmanager
def new_video(path: Path, rate: float) -> Iterator[VideoWriter]:
    """It appears only once it is complete. FFmpeg's own files would hide a full disk."""
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        container = av.open(file, "w", format="mp4")
        try:
            yield (writer := VideoWriter(container, rate))
            writer.finish()
        except BaseException:
            with suppress(OSError, av.FFmpegError):
                container.close()
            raise
        container.close()
