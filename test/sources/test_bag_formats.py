"""Each container as other recorders write it, and as a crash or a bad disk leaves it."""

import shutil
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1

from bag_support import CAMERA, Recorder, recording, stamp
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.opening import open_footage

FRAMES = np.random.default_rng(0).integers(0, 256, (12, 48, 64, 3), np.uint8)
NONE, LZ4, ZSTD = CompressionType.NONE, CompressionType.LZ4, CompressionType.ZSTD
MCAPS = {
    "zstd": {"compression": ZSTD},
    "lz4": {"compression": LZ4},
    "plain": {"compression": NONE, "enable_crcs": False},
    "one chunk": {"compression": NONE, "chunk_size": 1 << 20},
    "no chunks": {"use_chunking": False},
    "no message index": {"index_types": IndexType.CHUNK},
    "no index": {"index_types": IndexType.NONE},
    "no repeated channels": {"repeat_channels": False, "repeat_schemas": False},
    "no statistics": {"use_statistics": False, "use_summary_offsets": False},
}


class Into:
    """Hands what a Recorder serialises to `write`."""

    def __init__(self, write):
        self.write = lambda _, time, data: write(time, bytes(data))

    def add_connection(self, *_, **__):
        pass


def fill(recorder, order=range(12)):
    for n in order:
        recorder.image(CAMERA, stamp(n), FRAMES[n], stamp(n))


def mcap(path, encoding="cdr", extra=b"", order=range(12), **options):
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 25_000} | options)
        writer.start("")
        kind = "sensor_msgs/Image" if encoding == "ros1" else "sensor_msgs/msg/Image"
        channel = writer.register_channel(CAMERA, encoding, writer.register_schema(kind, "", b""))
        into = Into(lambda time, data: writer.add_message(channel, time, data + extra, time))
        fill(Recorder(into, ros1=encoding == "ros1"), order)
        writer.finish()
    return path


def ros1(path, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 25_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        fill(Recorder(writer, ros1=True))
    return path


def db3(path):
    with recording(path.with_suffix(""), "SQLITE3") as bag:
        fill(bag)
    return path.with_suffix("") / path.name


def written(folder, kind):
    if kind in MCAPS:
        return mcap(folder / "a.mcap", **MCAPS[kind])
    return db3(folder / "a.db3") if kind == "db3" else ros1(folder / "a.bag", kind[5:])


def read(path):
    """The frames' numbers, each of which must be exact; and whether anything was lost."""
    try:
        footage = open_footage(path)
        frames = list(footage)
    except InputError:
        return [], True
    numbers = [(frame.stamp - stamp(0)) // (stamp(1) - stamp(0)) for frame in frames]
    assert all(np.array_equal(f.rgb, FRAMES[n]) for f, n in zip(frames, numbers, strict=True))
    return numbers, bool(footage.skipped or footage.damage)


WHOLE = list(range(12)), False
KINDS = [*MCAPS, "db3", "ros1", "ros1 BZ2", "ros1 LZ4"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ends_in_zeros", [False, True])
def test_a_whole_file_is_whole_and_a_cut_one_gives_its_beginning(tmp_path, kind, ends_in_zeros):
    path = written(tmp_path, kind)
    assert read(path) == WHOLE
    data = path.read_bytes()
    for length in np.random.default_rng(0).integers(len(data), size=15):
        path.write_bytes(data[:length] + bytes(5000 * (ends_in_zeros and kind != "db3")))
        numbers, has_lost = read(path)
        assert numbers == list(range(len(numbers)))
        assert has_lost or len(numbers) == 12
        assert len(numbers) >= 12 * length // len(data) - 4


@pytest.mark.parametrize("kind", ["plain", "one chunk", "no chunks", "ros1"])
def test_every_frame_before_the_cut_is_given(tmp_path, kind):
    data = (path := written(tmp_path, kind)).read_bytes()
    path.write_bytes(data[: data.index(FRAMES[8].tobytes()) + 99])
    assert read(path) == (list(range(8)), True)


@pytest.mark.parametrize("compression", [ZSTD, LZ4])
def test_a_cut_within_the_only_compressed_chunk(tmp_path, compression):
    path = mcap(
        tmp_path / "a.mcap", compression=compression, chunk_size=1 << 22, extra=bytes(200_000)
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    numbers, has_lost = read(path)
    assert has_lost
    assert numbers[:5] == list(range(5))


@pytest.mark.parametrize("kind", ["zstd", "lz4", "no message index", "ros1 BZ2"])
def test_a_bad_spot_costs_only_its_chunks_and_is_counted(tmp_path, kind):
    data = (path := written(tmp_path, kind)).read_bytes()
    for start in [
        *np.random.default_rng(0).integers(5000, 100_000, 8),
        *range(27_600, 33_000, 450),
    ]:
        path.write_bytes(data[:start] + bytes(512) + data[start + 512 :])
        numbers, has_lost = read(path)
        assert has_lost
        assert len(numbers) >= 6
        footage = open_footage(path)
        assert (len(list(footage)) + footage.skipped, footage.count) == (12, 12)


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
@pytest.mark.parametrize("extra", [b"", struct.pack("<f", 0.001), bytes(range(61))])
def test_both_encodings_with_bytes_that_an_sdk_appends(tmp_path, encoding, extra):
    assert read(mcap(tmp_path / "a.mcap", encoding, extra)) == WHOLE


def test_messages_come_in_the_order_of_their_times(tmp_path):
    assert read(mcap(tmp_path / "a.mcap", order=[1, 0, 5, 2, 3, 4, *range(6, 12)])) == WHOLE


def test_an_encoding_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match="as json, which cannot be read"):
        open_footage(mcap(tmp_path / "a.mcap", "json"))


def test_a_ros1_bag_whose_recorder_was_killed(tmp_path):
    data = bytearray(ros1(tmp_path / "a.bag").read_bytes())
    del data[data.index(FRAMES[11].tobytes()) + FRAMES[11].size :]
    index, size = data.index(b"index_pos=") + 10, data.rindex(b"size=") + 5
    data[index : index + 8] = data[size : size + 8] = bytes(8)  # written only on closing
    (tmp_path / "a.bag.active").write_bytes(data)
    assert read(tmp_path / "a.bag.active") == WHOLE


@pytest.mark.parametrize("checkpointed", [0, 5])
@pytest.mark.parametrize("keeps_shm", [False, True])
def test_a_write_ahead_log_is_read_and_left_as_it_is(tmp_path, checkpointed, keeps_shm):
    (live := tmp_path / "live").mkdir()
    with closing(sqlite3.connect(live / "a.db3", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format);"
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            f"INSERT INTO topics VALUES(1, '{CAMERA}', 'sensor_msgs/msg/Image', 'cdr')"
        )
        into = Into(lambda *row: database.execute("INSERT INTO messages VALUES(NULL,1,?,?)", row))
        fill(Recorder(into, ros1=False), range(checkpointed))
        if checkpointed:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        fill(Recorder(into, ros1=False), range(checkpointed, 12))
        killed = shutil.copytree(live, tmp_path / "50% #1?")
    if not keeps_shm:
        (killed / "a.db3-shm").unlink()
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert read(killed) == read(killed / "a.db3") == WHOLE
    assert {path: path.read_bytes() for path in killed.iterdir()} == before
