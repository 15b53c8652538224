import sqlite3
import tracemalloc
from contextlib import closing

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
        ("MCAP", "FILE"),
        ("MCAP", "MESSAGE"),
        ("SQLITE3", None),
        ("SQLITE3", "FILE"),
        ("SQLITE3", "MESSAGE"),
    ],
)
def test_ros2_folders(tmp_path, storage, compression):
    footage = open_footage(record(tmp_path / "bag", storage=storage, compression=compression))
    assert_holds(footage)
    assert footage.rate == pytest.approx(10)
    footage.check_all_was_read()
    (tmp_path / "bag/metadata.yaml").unlink()
    for path in (tmp_path / "bag", *(tmp_path / "bag").iterdir()):
        assert_holds(footage := open_footage(path))
        footage.check_all_was_read()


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
@pytest.mark.parametrize(("state", "whole"), [("empty", 2), ("zeros", 2), ("cut", 3)])
def test_power_loss_gives_what_is_whole_and_says_so(split_bag, keeps_metadata, state, whole):
    last = split_bag / "drive_10.mcap"
    data = last.read_bytes()
    cut = data[: data.index(FRAMES[3].tobytes()) + 9]
    last.write_bytes({"empty": b"", "zeros": bytes(5000), "cut": cut}[state])
    if not keeps_metadata:
        (split_bag / "metadata.yaml").unlink()
    footage = open_footage(split_bag)
    assert_holds(footage, range(whole))
    assert footage.skipped == (4 - whole if keeps_metadata else whole - 2)
    with pytest.raises(InputError, match=r"drive_10\.mcap"):
        footage.check_all_was_read()


@pytest.mark.parametrize(
    "change",
    [
        {"duration": {"nanoseconds": 5}, "starting_time": {"nanoseconds_since_epoch": 0}},
        {"relative_file_paths": ["drive_2.mcap"]},
        {"relative_file_paths": ["renamed/old_0.mcap"]},
        {"topics_with_message_count": []},
        {"topics_with_message_count": [{"topic_metadata": {"name": CAMERA}, "message_count": 9}]},
        {"topics_with_message_count": None, "version": 99},
    ],
)
def test_wrong_metadata_changes_nothing(split_bag, change):
    metadata = yaml.safe_load((split_bag / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"].update(change)
    (split_bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    footage = open_footage(split_bag)
    assert_holds(footage)
    assert (footage.count, footage.rate) == (4, pytest.approx(10))
    footage.check_all_was_read()


def test_a_missing_part_is_named_and_counted(split_bag):
    (split_bag / "drive_2.mcap").unlink()
    assert_holds(footage := open_footage(split_bag), [2, 3])
    with pytest.raises(InputError, match=r"drive_2\.mcap.*missing.*2 of 4 frames"):
        footage.check_all_was_read()


def test_a_copy_beside_the_listed_files_is_not_read_twice(split_bag):
    (split_bag / "recovered.mcap").write_bytes((split_bag / "drive_2.mcap").read_bytes())
    assert_holds(open_footage(split_bag))


def test_the_rate_is_the_cameras_without_its_pauses(tmp_path):
    with recording(tmp_path / "bag") as bag:
        bag.image(LABELS, stamp(0), FRAMES[0, ..., 0], stamp(-500))
        for n in (0, 1, 2, 3, 900, 901, 902):
            bag.image(CAMERA, stamp(n), FRAMES[0], stamp(n))
    assert open_footage(tmp_path / "bag").rate == pytest.approx(10)


def test_a_sample_has_the_names_of_a_whole_pass(tmp_path):
    sample = list(open_footage(record(tmp_path / "bag")).sample(2))
    assert [frame.name for frame in sample] == ["000000", "000002"]
    assert_holds(sample, [0, 2])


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
