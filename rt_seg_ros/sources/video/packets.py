"""The coded pictures of a stream, their codec, and which of them a sample needs."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_LONGEST_GROUP = 300  # packets that are held at once
_SAMPLE_STRIDE = 15  # frames that are decoded for one of a sample, at most
_CODECS = {
    r"[hx]\.?264|avc": "h264",
    r"[hx]\.?265|hevc": "hevc",
    "vp9": "vp9",
    "vp8|libvpx": "vp8",
    "av1|rav1e": "libdav1d",
    "mpeg4|xvid": "mpeg4",
    "mpeg2": "mpeg2video",
}


@dataclass
class Packet:
    data: Any  # FFmpeg's packet, or None if it is lost
    is_key: bool = False
    time: int | None = None  # at which it is shown, in nanoseconds
    number: int = 0  # of its frame
    is_wanted: bool = True  # else it is decoded only for the sake of others
    follows_loss: bool = False
    follows_skip: bool = False  # a sample left out what came before it
    origin: Any = None  # what else its reader knows of it


def codec_named(spelling: str) -> str | None:
    """FFmpeg's decoder for a message's codec or encoder; None for pictures such as JPEGs."""
    return next(
        (name for known, name in _CODECS.items() if re.search(known, spelling.lower())), None
    )


def groups(packets: Iterable[Packet]) -> Iterator[list[Packet]]:
    """From each key frame to the next. A long group is cut where no frame is shown out of turn."""
    group: list[Packet] = []
    for packet in packets:
        if (group and packet.is_key) or (len(group) >= _LONGEST_GROUP and _is_last(packet, group)):
            yield group
            group = []
        group.append(packet)
    if group:
        yield group


def thinned(packets: Iterable[Packet], numbers: Sequence[int]) -> Iterator[Packet]:
    """Enough for as many frames as `numbers`, which move towards their key frame if far apart."""
    has_skipped = False
    for group in groups(packets):
        shown = sorted(packet.number for packet in group if packet.is_wanted)
        span = (shown[0], shown[-1] + 1) if shown else (0, 0)
        chosen = set(numbers[slice(*(bisect_left(numbers, end) for end in span))])
        is_complete = group[0].is_key and len(group) < _LONGEST_GROUP
        is_sparse = is_complete and len(shown) > _SAMPLE_STRIDE * len(chosen)
        if is_sparse or (has_skipped and chosen):
            # Frames that are shown before their key frame need the previous group.
            after_key = [number for number in shown if number >= group[0].number]
            stride = min(_SAMPLE_STRIDE, len(after_key) // max(len(chosen), 1))
            chosen = set(after_key[:: max(stride, 1)][: len(chosen)])
        for packet in group:
            packet.is_wanted &= packet.number in chosen
        ends = [at + 1 for at, packet in enumerate(group) if packet.is_wanted]
        needed = max(ends, default=0) if is_complete else len(group)
        if needed:
            group[0].follows_skip = has_skipped
        has_skipped = needed < len(group)
        yield from group[:needed]


def _is_last(packet: Packet, group: list[Packet]) -> bool:
    is_overdue = len(group) >= 2 * _LONGEST_GROUP
    return is_overdue or all((each.time or 0) <= (packet.time or 0) for each in group)
