import json
import re
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from rt_seg_ros.benchmark import accuracy
from rt_seg_ros.benchmark import results as report
from rt_seg_ros.images.files import write_image
from rt_seg_ros.weights.bundled_files import BUNDLED
from support import run_verb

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
    assert [each["name"] for each in others] == [
        "plain PyTorch (eager fp32)",
        "deployed graph (ONNX Runtime, fp32)",
        "deployed graph (OpenVINO, its defaults)",
        "deployed graph (ONNX Runtime, its own int8)",
        *["deployed graph (OpenVINO, int8 by NNCF)"] * bool(find_spec("nncf")),
    ]
    assert find_spec("nncf") or "pip install nncf" in done.stderr
    assert all(each["agreement"] > 75 for each in others)
    strongest = min(others, key=lambda each: each["latency_ms"]["median"])
    assert f"The strongest rival is {strongest['name']}" in done.stdout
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


def test_the_layers_operations_are_counted(tmp_path, capsys):
    options = "--weights=fast", "--device=cpu", "--no-baselines", "--layers"
    assert run_verb("bench", *SMALL, *options, "--out", tmp_path) == 0
    layers = json.loads((tmp_path / "bench.json").read_text())["layers"]
    stem = next(each for each in layers if each["kind"] == "Convolution")
    channels, height, width = map(int, stem["output"].split("x"))
    assert (height, width, stem["operations"]) == (32, 48, 2 * 27 * channels * 32 * 48)
    assert report.layers_verdict(layers) in capsys.readouterr().out


def test_accuracy_is_plotted_at_each_size_as_eval_scores_it(
    tmp_path, street, segmenter, monkeypatch
):
    monkeypatch.setattr(accuracy, "BUNDLED", [each for each in BUNDLED if each.name == "fast"])
    monkeypatch.setattr(accuracy, "_PIXEL_SHARES", (0.02, 1, 2))
    data, rgb = tmp_path / "data", cv2.resize(street, (160, 96))
    write_image(data / "images/0.png", rgb)
    write_image(data / "masks/0.png", np.uint8(segmenter(rgb).mask == 10))
    (data / "classes.yaml").write_text("classes: [road, sky]")
    assert run_verb("bench", data, "--accuracy", "--engine=pytorch", "--out", tmp_path) == 0
    small, full = json.loads((tmp_path / "accuracy.json").read_text())["runs"]
    assert (small["is_default"], full["is_default"], full["input_size"]) == (False, True, "160x96")
    assert run_verb("eval", data, "--weights=fast", "--engine=pytorch", "--out", tmp_path) == 0
    (run,) = json.loads((tmp_path / "metrics.json").read_text())["runs"]
    assert full["miou"] == pytest.approx(run["miou"])
    assert (tmp_path / "accuracy.png").read_bytes().startswith(b"\x89PNG")


def test_the_results_of_release_0_3_still_give_tables_and_a_plot(tmp_path):
    spread = {"median": 12.5, "p99": 13.3, "frames": 30}
    ours = {"name": "ours", "does": "", "latency_ms": spread, "paced_latency_ms": spread}
    ours |= {"stages_ms": {"prepare": 0.3, "network": 10.9, "mask": 1.0}, "start_s": 1.4}
    ours |= {"peak_mib": 520, "frames_per_second": 85}
    stored = {"format_version": 1, "model": "stdc1", "camera_size": "64x64", "input_size": "32x32"}
    stored["contenders"] = [ours, ours | {"name": "theirs"}]
    assert report.race_table(stored["contenders"])[2][:2] == ["theirs", "12.5"]
    report.write_results(stored, tmp_path)
    assert json.loads((tmp_path / "bench.json").read_text()) == stored
