"""The codec behind a message's format, which may name a codec or an encoder."""

import re

_CODECS = {
    r"[hx]\.?264|avc": "h264",
    r"[hx]\.?265|hevc": "hevc",
    "vp9": "vp9",
    "vp8|libvpx": "vp8",
    "av1|rav1e": "libdav1d",
    "mpeg4|xvid": "mpeg4",
    "mpeg2": "mpeg2video",
}


def codec_named(spelling: str) -> str | None:
    """FFmpeg's decoder, or None for pictures that stand alone, such as JPEGs."""
    return next(
        (name for known, name in _CODECS.items() if re.search(known, spelling.lower())), None
    )
