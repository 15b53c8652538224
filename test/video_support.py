"""Videos in which every frame can be told from every other."""

from fractions import Fraction

import av
import cv2
import numpy as np

GROUP = 12  # frames from one key frame to the next
_TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8), (96, 64))


def picture(number):
    return np.roll(_TEXTURE, (number // 96, number), (0, 1)) // 8 * 7 + np.uint8(number * 7 % 31)


def _configure(codec, *, b_frames=0, group=GROUP, open_groups=False):
    codec.width, codec.height, codec.time_base = 96, 64, Fraction(1, 1000)
    codec.pix_fmt = "yuvj420p" if codec.name == "mjpeg" else "yuv420p"
    if codec.name == "mpeg2video":
        codec.time_base = Fraction(1, 10)
    codec.thread_count, codec.framerate = 1, Fraction(10)
    x26x = f"keyint={group}:min-keyint={group}:scenecut=0:bframes={b_frames}:b-adapt=0:qp=14"
    x26x += f":open-gop={open_groups:d}:repeat-headers=1"
    codec.options = {
        "libx264": {"x264-params": x26x},
        "libx265": {"x265-params": f"{x26x}:log-level=none:pools=none", "preset": "ultrafast"},
        "libvpx-vp9": {"g": f"{group}", "deadline": "realtime", "cpu-used": "8"},
        "libsvtav1": {"g": f"{group}", "preset": "12", "svtav1-params": "pred-struct=1:lp=1"},
    }.get(codec.name, {"g": f"{group}", "bf": f"{b_frames}", "qmax": "3", "sc_threshold": "999999"})


def _encode(encoder, times):
    for number, time in enumerate(times):
        frame = av.VideoFrame.from_ndarray(picture(number), "rgb24")
        frame.pts, frame.time_base = time, Fraction(1, 1000)
        yield from encoder.encode(frame)
    yield from encoder.encode(None)


def coded_packets(encoder, count, **settings):
    codec = av.CodecContext.create(encoder, "w")
    _configure(codec, **settings)
    return list(_encode(codec, range(0, 100 * count, 100)))


def write_video(path, encoder="libx264", times=range(0, 3600, 100), muxing=None, **settings):
    """`times` are in milliseconds."""
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(encoder, rate=10)
        _configure(stream.codec_context, **settings)
        if path.suffix == ".avi":
            stream.codec_context.time_base = Fraction(1, 10)
        for packet in _encode(stream, times):
            packet.duration = round(Fraction(1, 10) / packet.time_base)
            container.mux(packet)
    return path


def number_shown(rgb, among=range(60)):
    return min(among, key=lambda number: cv2.norm(rgb, picture(number), cv2.NORM_L1))
