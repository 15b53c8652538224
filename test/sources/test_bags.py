import sqlite3
import tracemalloc
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import yaml

from bag_support import CAMERA, LABELS, recording, stamp
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.opening import open_footage
from support import shared

FRAMES = np.random.default_rng(0).integers(0, 256, (4, 24, 32, 3), np.uint8)


def record(path, indices=range(4), **options):
    with recording(path, **options) as bag:
        for n in indices:
            bag.image(CAMERA, stamp(n), FRAMES[n], stamp(n))
            bag.image(LABELS, stamp(n), FRAMES[n, ..., 0], stamp(n))
    return path


def assert_holds(footage, indices=range(4)):
    frames = list(footage)
    assert [(f.stamp, f.frame_id) for f in frames] == [(stamp(n), "front") for n in indices]
    np.testing.assert_array_equal([f.rgb for f in frames], FRAMES[list(indices)])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", None),
        ("MCAP", "STORAGE"),
        ("SQLITE3", None),
        ("SQLITE3", "FILE"),
        ("SQLITE3", "MESSAGE"),
    ],
)
def test_ros2_folders(tmp_path, storage, compression):
    footage = open_footage(record(tmp_path / "bag", storage=storage, compression=compression))
    assert_holds(footage)
    assert footage.rate == pytest.approx(10)
    assert footage.bag.damage == []


def test_bare_files_and_ros1(tmp_path):
    assert_holds(open_footage(record(tmp_path / "a") / "a.mcap"))
    assert_holds(open_footage(record(tmp_path / "b", storage="SQLITE3") / "b.db3"))
    assert_holds(open_footage(record(tmp_path / "c.bag")))


def test_humble_bag_without_type_definitions(tmp_path):
    path = record(tmp_path / "bag", storage="SQLITE3") / "bag.db3"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    assert_holds(open_footage(path))


@pytest.fixture
def split_bag(tmp_path):
    folder = record(tmp_path / "drive_2", range(2))
    (record(tmp_path / "drive_10", range(2, 4)) / "drive_10.mcap").rename(folder / "drive_10.mcap")
    metadata = yaml.safe_load((folder / "metadata.yaml").read_text())
    about = metadata["rosbag2_bagfile_information"]
    about["relative_file_paths"].append("drive_10.mcap")
    for topic in about["topics_with_message_count"]:
        topic["message_count"] = 4
    (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


def test_split_bag(split_bag):
    assert_holds(open_footage(split_bag))
    (split_bag / "metadata.yaml").unlink()
    assert_holds(open_footage(split_bag))


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_power_loss_gives_the_whole_parts_and_says_so(split_bag, keeps_metadata, caplog):
    last = split_bag / "drive_10.mcap"
    last.write_bytes(last.read_bytes()[:3000])
    if not keeps_metadata:
        (split_bag / "metadata.yaml").unlink()
    assert_holds(open_footage(split_bag), range(2))
    assert "Left out" in caplog.text
    with pytest.raises(InputError, match=r"drive_10\.mcap cannot be read.*mcap recover"):
        open_footage(last)


@pytest.mark.parametrize("name", ["a/a.mcap", "a/a.db3", "a.bag"])
def test_a_bag_cut_anywhere_gives_true_frames_and_a_warning_or_an_error(tmp_path, name):
    record(tmp_path / name.split("/")[0], storage="SQLITE3" if "db3" in name else "MCAP")
    whole = (tmp_path / name).read_bytes()
    for length in np.random.default_rng(0).integers(0, len(whole) - 200, 20):
        cut = tmp_path / f"{length}{(tmp_path / name).suffix}"
        cut.write_bytes(whole[:length])
        try:
            footage = open_footage(cut)
            count = len(list(footage))
        except InputError:
            continue
        assert_holds(footage, range(count))
        assert count == 4 or footage.bag.damage


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite3"])
def test_no_camera_lists_the_topics(name):
    with pytest.raises(InputError, match=r"no camera images.*/topic \(std_msgs/msg/String, 10"):
        open_footage(shared(f"data/bags/{name}"))


def test_several_cameras_need_a_choice_and_a_bad_frame_is_counted(tmp_path):
    with recording(tmp_path / "bag") as bag:
        bag.image("/left", stamp(0), FRAMES[0])
        for n in range(3):
            png = cv2.imencode(".png", FRAMES[n, ..., ::-1])[1]
            bag.compressed("/right/compressed", stamp(n), "png", png[:50] if n == 1 else png)
    with pytest.raises(InputError, match=r"several cameras.*--camera-topic.*/left .*/right/compr"):
        open_footage(tmp_path / "bag")
    with pytest.raises(InputError, match=r"--camera-topic /right has no images.*/right/compressed"):
        open_footage(tmp_path / "bag", camera_topic="/right")
    footage = open_footage(tmp_path / "bag", camera_topic="/right/compressed")
    assert_holds(footage, [0, 2])
    assert footage.skipped == 1


@pytest.mark.parametrize(("spelling", "encoder"), [("h264", "libx264"), ("h265", "libx265")])
@pytest.mark.parametrize("joined_at", [0, 2])
def test_video_streams_keep_each_picture_with_its_stamp(tmp_path, spelling, encoder, joined_at):
    codec = av.CodecContext.create(encoder, "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 64, 64, "yuv420p", Fraction(1, 10)
    settings = "keyint=6:scenecut=0:bframes=2:open-gop=0:repeat-headers=1"
    codec.options = {f"{encoder[3:]}-params": settings}
    packets = []
    for n in range(12):
        picture = av.VideoFrame.from_ndarray(
            np.full((64, 64, 3), (20 * n, 99, 9), np.uint8), "rgb24"
        )
        picture.pts = n
        packets += codec.encode(picture)
    with recording(tmp_path / "bag") as bag:
        for packet in [*packets, *codec.encode(None)][joined_at:]:
            bag.compressed("/image_compressed", stamp(packet.pts), spelling, packet)

    footage = open_footage(tmp_path / "bag")
    frames, shown = list(footage), range(6 if joined_at else 0, 12)

    assert [frame.stamp for frame in frames] == [stamp(n) for n in shown]
    np.testing.assert_allclose(
        [f.rgb[9, 9] for f in frames], [(20 * n, 99, 9) for n in shown], atol=8
    )
    assert footage.skipped == footage.count - len(frames)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_ten_times_the_frames_take_no_more_memory(tmp_path, storage, street):
    def peak(count):
        with recording(tmp_path / str(count), storage) as bag:
            for n in range(count):
                bag.image(CAMERA, stamp(n), street)
        tracemalloc.start()
        assert sum(1 for _ in open_footage(tmp_path / str(count))) == count
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    assert peak(10) * 1.3 > peak(100)
