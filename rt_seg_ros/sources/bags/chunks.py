"""What MCAP and ROS 1's format share: messages lie in chunks, which may be compressed."""

import bz2
import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import lz4.frame
import zstandard

from rt_seg_ros.sources.bags.part import DamageError, Part

LARGEST_CHUNK = 1 << 30
_BLOCK, _STEP = 256, 1 << 20


class ChunkedPart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = path.open("rb")
        self._size = path.stat().st_size
        # After a power loss, a file may end in zeros that it had no time to fill.
        is_unfilled = self._bytes(max(self._size - _BLOCK, 0), _BLOCK) == bytes(_BLOCK)
        while is_unfilled and self._size:
            start = max(self._size - _STEP, 0)
            self._size = start + len(bytes(self._bytes(start, _STEP)).rstrip(b"\0"))
            is_unfilled = self._size == start

    def close(self) -> None:
        self._file.close()

    @abstractmethod
    def _load(self, position: int) -> memoryview:
        """The records in the chunk there."""

    def _chunk(self, position: int) -> memoryview:
        return _recent_chunk(self, position)

    def _bytes(self, position: int, count: int) -> memoryview:
        """Fewer where the file ends."""
        count = min(count, self._size - position, LARGEST_CHUNK)
        return memoryview(os.pread(self._file.fileno(), count, position) if count > 0 else b"")


@lru_cache(maxsize=2)  # as their times may overlap; and for all files, as a bag may have hundreds
def _recent_chunk(part: ChunkedPart, position: int) -> memoryview:
    return part._load(position)


def decompress(data: memoryview, method: str, size: int = LARGEST_CHUNK) -> memoryview:
    """Of data that is cut short, as much as it holds."""
    if method in ("", "none"):
        return data
    size = min(size, LARGEST_CHUNK)
    try:
        if method == "zstd":
            with suppress(zstandard.ZstdError):  # several times as fast, if it is whole
                if size < LARGEST_CHUNK and zstandard.frame_content_size(data) in (size, -1):
                    return memoryview(_zstd().decompress(data, size, allow_extra_data=False))
            return memoryview(b"".join(zstd_pieces(data, size)))
        if method == "lz4":
            return memoryview(b"".join(_pieces(lz4.frame.LZ4FrameDecompressor(), data, size)))
        if method == "bz2":
            return memoryview(b"".join(_pieces(bz2.BZ2Decompressor(), data, size)))
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamageError(f"its {method} data is damaged") from error
    raise DamageError(f"its compression is {method!r}")


def zstd_pieces(source: Any, size: float = float("inf")) -> Iterator[bytes]:
    with _zstd().stream_reader(source, read_across_frames=True) as reader:
        while size > 0 and (piece := reader.read(_STEP)):
            size -= len(piece)
            yield piece


def _zstd() -> Any:
    return zstandard.ZstdDecompressor()


def _pieces(decompressor: Any, data: Any, size: int) -> Iterator[bytes]:
    while size > 0 and not decompressor.eof and (piece := decompressor.decompress(data, 8 * _STEP)):
        data, size = b"", size - len(piece)
        yield piece
