"""Decodes a stream, and tells whole pictures from those that the decoder made up."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import av

from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.images import jpeg
from rt_seg_ros.sources.video import h26x
from rt_seg_ros.sources.video.packets import Packet

_LONGEST_DELAY = 32  # packets between a picture's own and its coming out
_INTRA, _PREDICTED = 1, (2, 3)  # FFmpeg's picture types


@dataclass
class _Sent:
    packet: Packet
    has_failed: bool = False
    is_disposable: bool = False  # no other picture depends on it
    picture: Any = None
    turn: int = 0  # in which the picture came out
    is_whole: bool | None = None  # None until all that it may depend on is judged


class StreamDecoder:
    """A lost or damaged reference spoils all that are decoded after it, up to a key frame."""

    def __init__(self, codec: Any) -> None:
        self._codec = codec
        codec.thread_type = "SLICE"  # with a thread for each frame, errors would come late
        codec.options = {
            "err_detect": "explode" if codec.name == "hevc" else "0",  # it flags no picture
            "max_frame_delay": "1",  # AV1's decoder has frame threads of its own
            "max_pixels": str(MAX_FRAME_SIDE**2),
        }
        self._is_framed = h26x.is_framed(codec)
        self._gaps = h26x.H264Gaps() if codec.name == "h264" and not self._is_framed else None
        self._unjudged: dict[int, _Sent] = {}  # in the order of decoding
        self._shown: deque[_Sent] = deque()
        self._sendings, self._turns = count(), count()
        self._is_broken, self._is_interlaced = True, False
        self._whole_from_turn = 0

    def pictures(self, packets: Iterable[Packet]) -> Iterator[tuple[Packet, Any]]:
        """Each wanted packet with its picture, in the order shown; or with None if it is lost."""
        for packet in packets:
            if packet.follows_skip:
                yield from self._drain()
            self._send(packet)
            yield from self._judged(patience=_LONGEST_DELAY)
        yield from self._drain()

    def _send(self, packet: Packet) -> None:
        sending = next(self._sendings)
        self._unjudged[sending] = sent = _Sent(packet, has_failed=packet.data is None)
        if packet.data is None:
            return
        if (name := self._codec.name) in h26x.CODECS:
            data = bytes(packet.data)
            sent.has_failed = h26x.has_hole(data, may_be_padded=not self._is_framed)
            sent.is_disposable = h26x.is_disposable(name, data, is_framed=self._is_framed)
            packet.follows_loss |= bool(self._gaps and self._gaps.follows_gap(data))
        elif name == "mjpeg":  # some cameras leave out the end marker
            sent.has_failed = jpeg.decode_jpeg(bytes(packet.data) + jpeg.END) is None
        packet.data.pts = sending  # comes back on its picture
        try:
            self._receive(self._codec.decode(packet.data))
        except av.FFmpegError:
            sent.has_failed = True

    def _receive(self, pictures: Iterable[Any]) -> None:
        for picture in pictures:
            if (sent := self._unjudged.get(picture.pts)) and sent.picture is None:
                sent.picture, sent.turn = picture, next(self._turns)
                sent.has_failed |= picture.is_corrupt
                self._is_interlaced = picture.interlaced_frame
                self._shown.append(sent)

    def _drain(self) -> Iterator[tuple[Packet, Any]]:
        with suppress(av.FFmpegError):
            self._receive(self._codec.decode(None))
        self._codec.flush_buffers()
        yield from self._judged(patience=0)
        self._is_broken = True

    def _judged(self, *, patience: int) -> Iterator[tuple[Packet, Any]]:
        for sending, sent in list(self._unjudged.items()):
            if sent.picture is None and not sent.has_failed and len(self._unjudged) <= patience:
                break
            del self._unjudged[sending]
            sent.is_whole = self._judge(sent)
            if sent.packet.is_wanted and not sent.is_whole:
                yield sent.packet, None
        while self._shown and self._shown[0].is_whole is not None:
            sent = self._shown.popleft()
            if sent.packet.is_wanted and sent.is_whole:
                yield sent.packet, sent.picture

    def _judge(self, sent: _Sent) -> bool:
        self._is_broken |= (sent.has_failed and not sent.is_disposable) or sent.packet.follows_loss
        if self._is_broken and not sent.has_failed and _is_fresh_start(sent):
            # Pictures that are decoded after it, but shown before it, still look back.
            self._is_broken, self._whole_from_turn = False, sent.turn
        if self._is_broken or sent.has_failed:
            return False
        if sent.picture is None:  # a second field, or another codec's hidden reference
            return self._is_interlaced or self._codec.name not in h26x.CODECS
        return sent.turn >= self._whole_from_turn


def _is_fresh_start(sent: _Sent) -> bool:
    if (picture := sent.picture) is None:
        return sent.packet.is_key and not sent.packet.is_wanted  # cut away by an edit list
    if sent.turn == 0 and picture.pict_type == _INTRA:
        return True
    return (sent.packet.is_key or picture.key_frame) and picture.pict_type not in _PREDICTED
