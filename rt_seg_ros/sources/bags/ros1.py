"""A ROS 1 bag (wiki.ros.org/Bags/Format/2.0), with or without its index or its end.

rosbags reads none that lacks its index, as every bag does whose recorder was killed.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.sources.bags.chunks import LARGEST_CHUNK, ChunkedPart, decompress
from rt_seg_ros.sources.bags.messages import Topic
from rt_seg_ros.sources.bags.part import DamageError, Entry

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = 2, 4, 5, 6, 7
_LONGEST_HEADER = 1 << 16

_Read = Callable[[int, int], memoryview]  # from a position, so many bytes


class _Record(NamedTuple):
    position: int
    fields: dict[bytes, bytes]
    start: int  # of its data
    length: int

    def number(self, name: bytes) -> int:
        return int.from_bytes(self.fields.get(name, b""), "little")


class Ros1Part(ChunkedPart):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._chunks: list[int] = []  # that the index names
        try:
            if self._bytes(0, len(_MAGIC)) != _MAGIC:
                raise DamageError("it does not begin as a ROS 1 bag of version 2.0")
            header = _record(self._bytes, len(_MAGIC))
            if header.fields.get(b"encryptor"):
                raise DamageError("it is encrypted")
        except DamageError:
            self.close()
            raise
        index = header.number(b"index_pos")
        if index:
            with suppress(DamageError, struct.error):  # the chunks hold the same
                self._read_index(index)
        self._walk(header.start + header.length, index or self._size)

    def read(self, entry: Entry) -> memoryview:
        read = _reader(self._chunk(entry.place))
        record = _record(read, entry.offset)
        data = read(record.start, record.length)
        if record.number(b"op") != _MESSAGE or len(data) < record.length:
            raise DamageError("it is cut off or overwritten")
        return data

    def _read_index(self, position: int) -> None:
        for record in _records(self._bytes, position, self._size):
            if record.number(b"op") == _CONNECTION:
                self._add_connection(record, self._bytes)
            elif record.number(b"op") == _CHUNK_INFO:
                counts = self._bytes(record.start, record.length)
                for key, count in struct.iter_unpack("<II", counts):
                    if key in self.topics:
                        self.promised[self.topics[key].name] += count
                self._chunks.append(record.number(b"chunk_pos"))

    def _walk(self, position: int, end: int) -> None:
        """After damage, the index says where the next chunk begins."""
        starts = sorted({position, *(each for each in self._chunks if position < each < end)})
        for start, stop in zip(starts, [*starts[1:], end], strict=True):
            records: list[_Record] = []
            try:
                for record in _records(self._bytes, start, stop):
                    records.append(record)
                    if record.number(b"op") == _CHUNK and not record.length:
                        break  # it was still open, so it reaches to the file's end
            except DamageError:
                self.damage = "is damaged" if self._chunks else "is cut off"
            if records and records[-1].start + records[-1].length > self._size:
                self.damage = "is cut off"
            is_indexed = start in self._chunks and not self.damage
            if not (is_indexed and self._list_from_index(records)):
                for record in records:
                    if record.number(b"op") == _CHUNK:
                        self._list_from_chunk(record.position)

    def _list_from_index(self, records: list[_Record]) -> bool:
        """Spares reading the chunk, which the records after it describe."""
        chunk, *indexes = records
        is_valid = [
            each.number(b"op") == _INDEX
            and each.length == 12 * each.number(b"count")
            and each.number(b"conn") in self.topics
            for each in indexes
        ]
        if not (is_valid and all(is_valid)):
            return False
        for each in indexes:
            listed = self._bytes(each.start, each.length)
            for seconds, nanoseconds, offset in struct.iter_unpack("<III", listed):
                time = seconds * NANOSECONDS + nanoseconds
                self._add(each.number(b"conn"), time, chunk.position, offset)
        return True

    def _list_from_chunk(self, position: int) -> None:
        try:
            chunk = self._load(position)
            read = _reader(chunk)
            for record in _records(read, 0, len(chunk)):
                if record.start + record.length > len(chunk):
                    self.damage = "is cut off"
                if record.number(b"op") == _CONNECTION:
                    self._add_connection(record, read)
                elif record.number(b"op") == _MESSAGE:
                    nanoseconds, seconds = divmod(record.number(b"time"), 1 << 32)
                    time = seconds * NANOSECONDS + nanoseconds
                    self._add(record.number(b"conn"), time, position, record.position)
        except DamageError:
            self.damage = self.damage or "is damaged or cut off"

    def _add_connection(self, record: _Record, read: _Read) -> None:
        about = _fields(read(record.start, record.length), record.length)
        name, kind = record.fields.get(b"topic", b""), about.get(b"type", b"")
        texts = name.decode(errors="replace"), kind.decode(errors="replace")
        topic = Topic.of(*texts, "ros1", about.get(b"message_definition", b""))
        self.topics.setdefault(record.number(b"conn"), topic)

    def _load(self, position: int) -> memoryview:
        record = _record(self._bytes, position)
        method = record.fields.get(b"compression", b"none").decode(errors="replace")
        return decompress(self._bytes(record.start, record.length or LARGEST_CHUNK), method)


def _reader(data: memoryview) -> _Read:
    return lambda position, count: data[position : position + count]


def _records(read: _Read, position: int, end: int) -> Iterator[_Record]:
    while position < end:
        yield (record := _record(read, position))
        position = record.start + record.length


def _record(read: _Read, position: int) -> _Record:
    size = int.from_bytes(read(position, 4), "little")
    if not 0 < size < _LONGEST_HEADER or len(head := read(position + 4, size + 4)) < size + 4:
        raise DamageError("a record is cut off or overwritten")
    length = int.from_bytes(head[size:], "little")
    return _Record(position, _fields(head, size), position + size + 8, length)


def _fields(data: memoryview, size: int) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < size:
        length = int.from_bytes(data[at : at + 4], "little")
        name, equals, value = bytes(data[at + 4 :][:length]).partition(b"=")
        if not equals or (at := at + 4 + length) > min(size, len(data)):
            raise DamageError("a record's header is cut off or overwritten")
        fields[name] = value
    return fields
