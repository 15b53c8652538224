"""A video stream whose packets are the messages of a topic."""

import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import av

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.sources.video import h26x
from rt_seg_ros.sources.video.decoding import StreamDecoder
from rt_seg_ros.sources.video.display import Display
from rt_seg_ros.sources.video.packets import Packet, codec_named, thinned

_GAP = 1.75  # periods between two stamps, from which a message counts as lost


def decode_messages(
    messages: Iterable[Any], spelling: str, rate: float, only: Sequence[int] | None
) -> Iterator[tuple[int, Any, Rgb | None]]:
    """The number, message and frame of each picture. A damaged message or frame is None."""
    codec = codec_named(spelling) or ""
    decoder = StreamDecoder(av.CodecContext.create(codec, "r"))
    display = Display()  # without the pixels' aspect, which is the calibration's business
    packets = _packets(messages, codec, NANOSECONDS / rate)
    mosaic = re.search("bayer_[rgb]{4}8", "".join(spelling.split(";")[2:3]))
    for packet, picture in decoder.pictures(packets if only is None else thinned(packets, only)):
        if picture is None:
            yield packet.number, packet.origin, None
        else:
            rgb = _demosaic(picture, mosaic[0]) if mosaic else display(picture)
            yield packet.number, packet.origin, rgb


def _packets(messages: Iterable[Any], codec: str, period: float) -> Iterator[Packet]:
    headers, latest = b"", None
    for number, message in enumerate(messages):
        if message is None:
            yield Packet(None, number=number)
            continue
        data, stamp = headers + bytes(message.data), stamp_of(message)
        is_key, follows_loss = getattr(message, "is_key", False), False
        if codec not in h26x.CODECS:  # only the stamps can show that a message is missing
            follows_loss = latest is not None and stamp - latest > _GAP * period
        elif h26x.holds_only_headers(codec, data):  # some encoders send them apart
            headers = data
            continue
        else:
            is_key = h26x.is_key(codec, data)
        if data:  # an empty one would end the stream
            headers, latest = b"", max(stamp, latest or 0)
            coded = av.Packet(len(data))  # with the padding that FFmpeg's decoders read into
            coded.update(data)
            yield Packet(coded, is_key, stamp, number, follows_loss=follows_loss, origin=message)


def _demosaic(picture: Any, encoding: str) -> Rgb:
    """ffmpeg_image_transport stores a mosaic as the picture's brightness."""
    plane = picture.planes[0]
    layout = {"width": plane.width, "height": plane.height, "step": plane.line_size}
    return Decoder()(SimpleNamespace(encoding=encoding, data=plane, **layout))
