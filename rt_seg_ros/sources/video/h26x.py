"""What H.264 and H.265 packets show of lost data that their decoders would paper over."""

import re
from collections.abc import Iterator
from typing import Any

CODECS = ("h264", "hevc")

_START = b"\0\0\1"
_HOLE = re.compile(rb"\0{8}[^\0\x01]")  # in a whole stream, only a start code ends such a run
_SLICE, _KEY_SLICE, _SEQUENCE = 1, 5, 7  # H.264's kinds of unit
_HEADERS, _HEVC_HEADERS, _HEVC_KEY_SLICES = range(6, 13), range(32, 41), range(16, 24)
_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_HEADER_BYTES = 600  # enough for eight scaling lists


def is_framed(codec: Any) -> bool:
    """Whether each unit follows its length, as in MP4, and not a start code."""
    return codec.name in CODECS and (codec.extradata or b"").startswith(b"\1")


def has_hole(data: bytes, *, may_be_padded: bool) -> bool:
    """Zeros in a picture, as a lost disk sector leaves them."""
    at = data.find(bytes(32))
    return at >= 0 and (not may_be_padded or _HOLE.search(data, at) is not None)


def holds_only_headers(codec: str, data: bytes) -> bool:
    headers = _HEADERS if codec == "h264" else _HEVC_HEADERS
    return _START in data[:8] and all(kind in headers for kind, _ in _units(codec, data))


def is_key(codec: str, data: bytes) -> bool:
    slices = (_KEY_SLICE,) if codec == "h264" else _HEVC_KEY_SLICES
    return any(kind in slices for kind, _ in _units(codec, data))


def is_disposable(codec: str, data: bytes, *, is_framed: bool) -> bool:
    """Whether the head of a damaged packet is intact, and says that no picture depends on it."""
    head = b"\1" if codec == "h264" else b"\0\1"  # a plain slice, and no reference
    if is_framed:
        return data.startswith((len(data) - 4).to_bytes(4, "big", signed=True) + head)
    return data.startswith((_START + head, b"\0" + _START + head))


class H264Gaps:
    """H.264 numbers the pictures that others depend on (`frame_num`, in section 7.4.3)."""

    def __init__(self) -> None:
        self._width: int | None = None  # of that number, in bits
        self._plane_bits = 0
        self._latest: int | None = None

    def follows_gap(self, data: bytes) -> bool:
        """Give it every packet, with start codes."""
        for kind, unit in _units("h264", data):
            try:
                if kind == _SEQUENCE:
                    self._read_sequence(_Bits(unit))
                elif kind in (_SLICE, _KEY_SLICE) and self._width:
                    return self._read_slice(unit, self._width) and kind != _KEY_SLICE
            except ValueError:  # the header is cut short
                return True
        return False

    def _read_slice(self, unit: bytes, width: int) -> bool:
        bits = _Bits(unit[:32])
        for _ in ("first block", "slice type", "parameter set"):
            bits.golomb()
        bits.read(self._plane_bits)
        number = bits.read(width)
        is_gap = self._latest is not None and (number - self._latest) % (1 << width) > 1
        if unit[0] >> 5:  # a reference
            self._latest = number
        return is_gap

    def _read_sequence(self, bits: "_Bits") -> None:
        profile, self._plane_bits = bits.read(24) >> 16, 0
        bits.golomb()  # its id
        if profile in _HIGH_PROFILES:
            is_444 = bits.golomb() == 3
            self._plane_bits = 2 * bits.read(1) if is_444 else 0
            for _ in ("luma depth", "chroma depth"):
                bits.golomb()
            has_scaling_lists = bits.read(2) & 1
            for number in range((12 if is_444 else 8) * has_scaling_lists):
                if bits.read(1):
                    _skip_scaling_list(bits, 16 if number < 6 else 64)
        self._width = bits.golomb() + 4


class _Bits:
    def __init__(self, unit: bytes) -> None:
        self._left = "".join(f"{byte:08b}" for byte in unit[1:].replace(b"\0\0\3", b"\0\0"))

    def read(self, count: int) -> int:
        if count > len(self._left):
            raise ValueError("no bits are left")
        taken, self._left = self._left[:count], self._left[count:]
        return int(taken or "0", 2)

    def golomb(self) -> int:
        return self.read(2 * self._left.index("1") + 1) - 1


def _skip_scaling_list(bits: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = bits.golomb()
        if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
            return


def _units(codec: str, data: bytes) -> Iterator[tuple[int, bytes]]:
    """The kind and the beginning of each."""
    at = 0
    while (at := data.find(_START, at, -1) + len(_START)) >= len(_START):
        yield data[at] & 31 if codec == "h264" else data[at] >> 1, data[at : at + _HEADER_BYTES]
