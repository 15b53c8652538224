import subprocess

from ros_support import BIN


def test_every_kind_of_camera_is_answered():
    cases = ["yuv", "bayer", "jpeg", "overlay", "jpeg_overlay", "four"]
    options = ["--camera-size=96x64", "--rate=1", "--seconds=1", "--engine=pytorch"]
    command = [BIN / "rt-seg", "timing", *options, *(f"--case={each}" for each in cases)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert [line.split()[:-3] for line in done.stdout.splitlines()[1:]] == [
        ["yuv", "96x64", "1", "1"],
        ["bayer", "96x64", "1", "1"],
        ["jpeg", "96x64", "1", "1"],
        ["overlay", "96x64", "1", "1", "1"],
        ["jpeg_overlay", "96x64", "1", "1", "1"],
        ["four", "96x64", "4", "4"],
    ]
