"""A video file as footage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.sources.footage import Footage, Frame
from rt_seg_ros.sources.video.decoding import StreamDecoder
from rt_seg_ros.sources.video.demuxing import Demuxer
from rt_seg_ros.sources.video.display import Display
from rt_seg_ros.sources.video.packets import Packet, thinned

_TEXT_FORMATS = ("tty", "bin", "adf", "idf")  # FFmpeg would play these as a scrolling terminal
_STILLS = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


class Video(Footage):
    def __init__(self, path: Path, track: str | None = None, bit_depth: int = 0) -> None:
        self._path, self.files, self._track, self._bit_depth = path, [path], track, bit_depth
        with self._open() as demuxer:
            self.count, self.rate = demuxer.count, demuxer.rate

    def _read(self) -> Iterator[Frame]:
        return self._frames(None)

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        return self._frames(numbers)

    def _frames(self, numbers: Sequence[int] | None) -> Iterator[Frame]:
        with self._open() as demuxer:
            decoder, packets = StreamDecoder(demuxer.stream.codec_context), demuxer.packets()
            display = Display(self._bit_depth, demuxer.stream.sample_aspect_ratio)
            clock = _Clock(demuxer.start, round(NANOSECONDS / self.rate))
            wanted = packets if numbers is None else thinned(packets, numbers)
            whole, counter = 0, _Counter()
            for packet, picture in decoder.pictures(wanted):
                is_counted = packet.time is None and numbers is None
                place = counter.place(packet, picture)
                number = place if is_counted else packet.number
                if picture is None or number is None:
                    cause = "is damaged, or needs one that is"
                    self._skip(f"frame {packet.number} of {self._path} {cause}")
                    continue
                stamp, whole = clock.stamp(packet.time, number), whole + 1
                yield Frame(f"{number:06d}", display(picture), stamp, stamp)
            if missing := demuxer.missing:
                self.damage = [f"{self._path} is cut off after {demuxer.numbered} frames"]
                self._skip(self.damage[0], missing)
            if not demuxer.numbered:
                raise InputError(f"{self._path} holds no frame; give another copy of the video")
            if numbers is None:
                self.count = whole + self.skipped

    @contextmanager
    def _open(self) -> Iterator[Demuxer]:
        unreadable = InputError(
            f"{self._path} is damaged, or no image or video; give one, or a folder"
        )
        try:
            # `sortdts` makes the AVI reader go by the index, so that damage costs only its place.
            options = {"fflags": "+sortdts"}
            container = av.open(
                str(self._path.absolute()), container_options=options, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            with self._path.open("rb") as file:
                if file.read(8).endswith(b"ftyp"):
                    raise InputError(
                        f"{self._path} is cut off before its index, which a recorder writes last; "
                        "rebuild that with a tool such as untrunc"
                    ) from error
            raise unreadable from error
        with container:
            tracks = _tracks(container)
            if not tracks or container.format.name in _TEXT_FORMATS:
                raise unreadable
            stream = self._chosen(tracks)
            if max(stream.width, stream.height) > MAX_FRAME_SIDE:
                raise InputError(f"{self._path} is over {MAX_FRAME_SIDE} pixels a side; shrink it")
            yield Demuxer(container, stream)

    def _chosen(self, tracks: list[Any]) -> Any:
        named = [each for each in tracks if self._track in (None, str(each.index), _title(each))]
        if len(named) == 1:
            return named[0]
        listing = ", ".join(
            f"{each.index} ({each.width}x{each.height} {_title(each)}".strip() + ")"
            for each in tracks
        )
        problem = "several cameras" if named else f"no track {self._track}"
        raise InputError(
            f"{self._path} has {problem}, so pick one with --camera-topic; "
            f"its video tracks are: {listing}"
        )


def _tracks(container: Any) -> list[Any]:
    """A cover or a thumbnail is none, unless the file has nothing else."""
    streams = [each for each in container.streams.video if each.codec_context and each.width]
    moving = [each for each in streams if not each.disposition & _STILLS and each.frames != 1]
    return moving or streams[:1]


def _title(stream: Any) -> str:
    return stream.metadata.get("title") or stream.metadata.get("name") or ""


class _Counter:
    """Numbers frames as they come out, where no times say in which order they are shown."""

    def __init__(self) -> None:
        self._next = 0
        self._lost: list[int] = []  # by their places in the file, but for key frames

    def place(self, packet: Packet, picture: Any) -> int | None:
        """None for a frame that was decoded just before a lost one, but may be shown after it."""
        if picture is None:
            self._lost += [] if packet.is_key else [packet.number]
            return None
        if picture.key_frame:
            self._next = max(self._next, packet.number)
            self._lost = [number for number in self._lost if number > packet.number]
        elif any(self._next >= number - 1 for number in self._lost[:1]):
            return None
        self._next += 1
        return self._next - 1


class _Clock:
    """Stamps start at one second, as zero means "not set", and rise even where times jump back."""

    def __init__(self, start: int, period: int) -> None:
        self._offset, self._period, self._latest = NANOSECONDS - start, period, 0

    def stamp(self, time: int | None, number: int) -> int:
        stamp = NANOSECONDS + number * self._period if time is None else time + self._offset
        if stamp <= self._latest:
            self._offset += self._latest + self._period - stamp
            stamp = self._latest + self._period
        self._latest = stamp
        return stamp
