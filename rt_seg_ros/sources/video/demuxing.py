"""The packets of a video file, with a stand-in for each one that the file has lost."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import av

from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.sources.video import h26x
from rt_seg_ros.sources.video.packets import Packet, groups

_MOST_ERRORS = 100  # in a row, after which the rest of the file is given up
_MOST_FRAMING = 256  # bytes that Matroska puts between two packets
_MOST_STAND_INS = 100_000
_PACKED_CODECS = (*h26x.CODECS, "vp8", "vp9", "libdav1d")  # whose packets never begin blank


class Demuxer:
    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self.stream = container, stream
        self._format = container.format.name.partition(",")[0]
        self.rate = float(self.stream.average_rate or self.stream.guessed_rate or 0) or 10.0
        if self._format == "avi":  # whose own rate may count empty slots between the frames
            self.rate = float(self.stream.guessed_rate or self.rate)
        self.start = self._nanoseconds(self.stream.start_time or 0)
        self.numbered = 0  # frames so far
        self._end = 0.0  # of the latest frame so far, in seconds

    @property
    def count(self) -> int | None:
        """Of frames. Only MP4 and its kin list them; for the others it is an estimate."""
        if self._format == "mov":
            return sum(not entry.is_discard for entry in self.stream.index_entries)
        seconds = self._stated_end() or (self._container.duration or 0) / av.time_base
        return round(seconds * self.rate) or None

    @property
    def missing(self) -> int:
        """After the last packet: how many more frames the file promised."""
        if self._format == "mov":
            return max((self.count or 0) - self.numbered, 0)
        frames = round(((self._stated_end() or 0) - self._end) * self.rate)
        return frames if frames > 1 else 0  # the last frame's duration may be unknown

    def packets(self) -> Iterator[Packet]:
        """In the order of decoding, numbered in the order shown."""
        # AVI, bare streams and some MPEG files do not say when a frame out of turn is shown.
        is_timed = self._format != "avi" or not self.stream.codec_context.has_b_frames
        for group in groups(self._without_damaged()):
            if not (is_timed := is_timed and all(each.time is not None for each in group)):
                for packet in group:
                    packet.time = None
            shown = [packet for packet in group if packet.is_wanted]
            for packet in sorted(shown, key=lambda each: each.time or 0):
                packet.number, self.numbered = self.numbered, self.numbered + 1
            yield from group

    def _without_damaged(self) -> Iterator[Packet]:
        codec = self.stream.codec_context
        is_reached = False
        for packet, following in pairwise(chain(self._read(), [Packet(None)])):
            reaches_on = _is_damage_across(packet.data, following.data, codec)
            packet.data = None if is_reached or reaches_on else packet.data
            is_reached = reaches_on
            yield packet

    def _read(self) -> Iterator[Packet]:
        key_time, since_key = 0, 0
        for data, follows_hole in self._demux():
            time = None if data.pts is None else self._nanoseconds(data.pts)
            if follows_hole and time is not None:
                lost = round((time - key_time) / NANOSECONDS * self.rate) - since_key
                for _ in range(min(lost, _MOST_STAND_INS)):
                    yield Packet(None, time=time - 1)
                    since_key += 1
            if data.is_keyframe:
                key_time, since_key = time or 0, 0
            since_key += 1
            end = max(data.pts or 0, data.dts or 0) + (data.duration or 0)
            self._end = max(self._end, self._nanoseconds(end) / NANOSECONDS)
            yield Packet(
                None if data.is_corrupt else data,
                data.is_keyframe,
                time,
                is_wanted=not data.is_discard,
            )

    def _demux(self) -> Iterator[tuple[Any, bool]]:
        """Matroska's reader jumps over damage without a word, but the jump shows."""
        errors, end, has_jumped = 0, None, False
        while errors < _MOST_ERRORS:
            try:
                for data in self._container.demux():
                    if self._format == "matroska" and data.size and data.pos is not None:
                        has_jumped |= end is not None and data.pos - end > _MOST_FRAMING
                        end = max(end or 0, data.pos) + data.size
                    if data.size and data.stream_index == self.stream.index:
                        yield data, has_jumped
                        errors, has_jumped = 0, False
                return
            except av.FFmpegError:
                errors, has_jumped = errors + 1, True

    def _stated_end(self) -> float | None:
        """In seconds, where the file's head says so, and FFmpeg need not guess from its size."""
        if self._format == "avi":
            return float(self.stream.frames * self.stream.time_base)
        if self._format in ("matroska", "flv") and len(self._container.streams) == 1:
            return (self._container.duration or 0) / av.time_base
        try:
            hours, minutes, seconds = map(float, self.stream.metadata["DURATION"].split(":"))
        except (KeyError, ValueError):
            return None
        return 3600 * hours + 60 * minutes + seconds if self._format == "matroska" else None

    def _nanoseconds(self, ticks: int) -> int:
        base = self.stream.time_base
        return ticks * NANOSECONDS * base.numerator // base.denominator


def _is_damage_across(earlier: Any, later: Any, codec: Any) -> bool:
    """Whether the later packet's head is overwritten, by what began in the earlier one."""
    if earlier is None or later is None or codec.name not in _PACKED_CODECS:
        return False
    seam = bytes(memoryview(earlier)[-8:]) + bytes(memoryview(later)[:8])
    if seam in (bytes(16), b"\xff" * 16):  # a blank disk, or erased flash
        return True
    # H.265's decoder notices next to nothing. A packet begins with its first unit's length.
    is_unchecked = codec.name == "hevc" and h26x.is_framed(codec)
    return is_unchecked and int.from_bytes(seam[-8:-4], "big") >= later.size
