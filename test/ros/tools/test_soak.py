import subprocess

from ros_support import BIN


def test_a_short_soak_meets_every_fault():
    command = [BIN / "rt-seg", "soak", "--frames", "300", "--model", "fcenet"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "300 frames answered, through 2 model swaps" in done.stdout
    assert "Skipped a frame" in done.stderr
    assert "is stuck" in done.stderr
