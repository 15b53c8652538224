"""An MCAP file (mcap.dev/spec), with or without its indexes, its summary or its end.

The `mcap` library parses the records. Its own readers stop at the first damage, and take a
message that is cut short for a whole one.
"""

import io
import struct
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isal import isal_zlib
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Schema

from rt_seg_ros.sources.bags.chunks import LARGEST_CHUNK, ChunkedPart, decompress
from rt_seg_ros.sources.bags.messages import Topic
from rt_seg_ros.sources.bags.part import DamageError, Entry

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, time of recording
_CHUNK = struct.Struct("<16xQII")  # size, checksum, length of the compression's name
_LOOSE = -1  # in place of a chunk's position


class McapPart(ChunkedPart):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, Any] = {}
        self._indexes: dict[int, Any] = {}  # by their chunks' positions
        if self._bytes(0, len(_MAGIC)) != _MAGIC:
            self.close()
            raise DamageError("it does not begin as an MCAP file")
        self._read_summary()
        self._walk()

    def read(self, entry: Entry) -> memoryview:
        if entry.place == _LOOSE:
            record = self._record(entry.offset)
        else:
            record = self._chunk(entry.place)[entry.offset :]
        if len(record) >= _RECORD.size + _MESSAGE.size:
            opcode, length = _RECORD.unpack_from(record)
            body = record[_RECORD.size :][:length]
            is_whole = opcode == Opcode.MESSAGE and len(body) == length >= _MESSAGE.size
            if is_whole and _MESSAGE.unpack_from(body)[1] == entry.time:
                return body[_MESSAGE.size :]
        raise DamageError("it is cut off or overwritten")

    def _read_summary(self) -> None:
        try:
            summary = SeekingReader(self._file, record_size_limit=1 << 26).get_summary()
        except Exception:  # it is lost, and the walk finds the same
            return
        if summary:
            self._schemas = summary.schemas
            for channel in summary.channels.values():
                self._add_channel(channel)
            self._indexes = {each.chunk_start_offset: each for each in summary.chunk_indexes}
            counts = summary.statistics.channel_message_counts if summary.statistics else {}
            for channel_id in counts.keys() & self.topics.keys():
                self.promised[self.topics[channel_id].name] += counts[channel_id]

    def _walk(self) -> None:
        """After damage, the summary says where the next chunk begins."""
        position, chunks = len(_MAGIC), sorted(self._indexes)
        while len(head := self._bytes(position, _RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            end = position + _RECORD.size + length
            if index := self._indexes.get(position):
                opcode, end = Opcode.CHUNK, position + index.chunk_length
            following = chunks[(at := bisect_right(chunks, position)) : at + 1]
            if not opcode or end <= position or (following and end > following[0]):
                self.damage = "is damaged" if chunks else "is damaged or cut off"
                if not following:
                    return
                (position,) = following
                continue
            if opcode in (Opcode.DATA_END, Opcode.FOOTER) and not following:
                return
            if opcode == Opcode.CHUNK:
                if not (index and self._list_from_index(index)):
                    self._list_from_chunk(position)
            elif opcode == Opcode.MESSAGE:
                body = self._bytes(position + _RECORD.size, _MESSAGE.size)
                self._note(opcode, body, _LOOSE, position)
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._note(opcode, self._record(position)[_RECORD.size :], _LOOSE, position)
            position = end
        self.damage = "is cut off"

    def _list_from_index(self, index: Any) -> bool:
        """Spares reading the chunk. Message indexes are optional."""
        start = index.chunk_start_offset + index.chunk_length
        listed = {}
        for opcode, body, _ in _records(self._bytes(start, index.message_index_length)):
            if opcode == Opcode.MESSAGE_INDEX and len(body) % 16 == 6:
                listed[int.from_bytes(body[:2], "little")] = body[6:]
        is_complete = listed and listed.keys() == index.message_index_offsets.keys()
        if not (is_complete and listed.keys() <= self.topics.keys()):
            return False
        found = [(*each, key) for key in listed for each in struct.iter_unpack("<QQ", listed[key])]
        times = range(index.message_start_time, index.message_end_time + 1)
        if not all(time in times for time, *_ in found):
            return False
        for time, offset, channel_id in sorted(found):
            self._add(channel_id, time, index.chunk_start_offset, offset)
        return True

    def _list_from_chunk(self, position: int) -> None:
        try:
            for opcode, body, offset in _records(self._unchecked(position)[0]):
                if not opcode:
                    raise DamageError("zeros")
                self._note(opcode, body, position, offset)
        except DamageError:
            self.damage = "is damaged"

    def _note(self, opcode: int, body: memoryview, place: int, offset: int) -> None:
        try:
            if opcode == Opcode.MESSAGE:
                channel_id, time = _MESSAGE.unpack_from(body)
                self._add(channel_id, time, place, offset)
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(io.BytesIO(body)))
                self._schemas.setdefault(schema.id, schema)
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(body)))
                if channel.id not in self.topics:
                    self._add_channel(channel)
        except Exception:  # struct, the library and UTF-8 each have their own
            self.damage = "is damaged"

    def _add_channel(self, channel: Any) -> None:
        schema = self._schemas.get(channel.schema_id)
        if schema or not channel.schema_id:
            kind, definition = (schema.name, schema.data) if schema else ("no type", b"")
            topic = Topic.of(channel.topic, kind, channel.message_encoding, definition)
            self.topics[channel.id] = topic

    def _load(self, position: int) -> memoryview:
        records, checksum = self._unchecked(position)
        if checksum and isal_zlib.crc32(records) != checksum:
            raise DamageError("its chunk fails its checksum")
        return records

    def _unchecked(self, position: int) -> tuple[memoryview, int]:
        """A chunk's records, with their checksum unless the file ends among them."""
        body = self._record(position)[_RECORD.size :]
        try:
            size, checksum, name_length = _CHUNK.unpack_from(body)
            (length,) = struct.unpack_from("<Q", body, _CHUNK.size + name_length)
        except struct.error as error:
            raise DamageError("its chunk is cut off") from error
        name = body[_CHUNK.size :][:name_length]
        data = body[_CHUNK.size + name_length + 8 :][:length]
        records = decompress(data, str(name, "ascii", "replace"), size or LARGEST_CHUNK)
        is_cut_off = position + _RECORD.size + len(body) == self._size and len(data) < length
        if len(records) != size and not is_cut_off:
            raise DamageError("its chunk has the wrong size")
        return records, 0 if is_cut_off else checksum

    def _record(self, position: int) -> memoryview:
        length = int.from_bytes(self._bytes(position + 1, 8), "little")
        return self._bytes(position, _RECORD.size + length)


def _records(data: memoryview) -> Iterator[tuple[int, memoryview, int]]:
    """The opcode, body and offset of each. The last body may be cut short."""
    offset = 0
    while offset + _RECORD.size <= len(data):
        opcode, length = _RECORD.unpack_from(data, offset)
        yield opcode, data[offset + _RECORD.size :][:length], offset
        offset += _RECORD.size + length
