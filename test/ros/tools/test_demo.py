import subprocess

import cv2

from ros_support import BIN
from support import assert_road_and_sky


def demo(*arguments):
    command = [BIN / "rt-seg", "demo", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_synthetic_drive_comes_back_with_road_and_sky(tmp_path):
    done = demo("--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout
    masks = sorted((tmp_path / "mask").iterdir())
    assert len(masks) == 75
    for path in masks:
        assert_road_and_sky(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    assert cv2.VideoCapture(str(tmp_path / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 75


def test_a_node_that_cannot_start_ends_the_demo(tmp_path):
    done = demo("--out", tmp_path, "--weights", "my wéights: #1.pth")
    assert done.returncode == 1
    assert "my wéights: #1.pth is not a file" in done.stderr
    assert "Traceback" not in done.stderr
