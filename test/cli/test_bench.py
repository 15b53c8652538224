import json
import re
import subprocess
import sys

import pytest

SMALL = ["--camera-size=160x96", "--input-size=96x64", "--rounds=2", "--seconds=0.1"]


def test_every_contender_is_timed_with_and_without_ros(tmp_path):
    pytest.importorskip("rclpy")
    command = [sys.executable, "-m", "rt_seg_ros", "bench", *SMALL, "--device=cpu", "--ros"]
    command += ["--engine=pytorch"]
    done = subprocess.run(
        [*command, "--out", tmp_path], capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr

    results = json.loads((tmp_path / "bench.json").read_text())
    ours, *others = results["contenders"]
    assert [each["name"].split(",")[0] for each in others] == [
        "plain PyTorch (eager fp32)",
        "deployed graph (ONNX Runtime",
        "deployed graph (OpenVINO",
    ]
    assert ours["name"] == f"rt_seg_ros ({ours['engine']}, {ours['precision']})"
    assert (ours["engine"], ours["precision"]) == ("PyTorch on the CPU", "fp32")
    assert all(f"{each['name']} {each['does']}" in done.stdout for each in others)
    ratios = [each["latency_ms"]["median"] / ours["latency_ms"]["median"] for each in others]
    assert re.findall(r"([\d.]+) times as fast", done.stdout) == [f"{x:.1f}" for x in ratios]
    for each in results["contenders"]:
        assert 0 < sum(each["stages_ms"].values()) <= each["latency_ms"]["median"]
    assert {
        each["name"]: each["latency_ms"]["frames"] for each in results["ros"]["contenders"]
    } == {
        "without ROS": 2,
        "node, mask only": 2,
        "node, every output": 2,
        "plain rclpy node": 2,
    }
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")
