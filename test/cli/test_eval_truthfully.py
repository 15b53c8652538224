"""Inputs on which a score could mislead, or a file be lost."""

import json

import cv2
import numpy as np
import pytest

from color_support import color_data_set, color_frame, color_model
from rt_seg_ros.images.files import write_image
from support import evaluate, run_verb


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return "--weights", color_model(tmp_path_factory.mktemp("model") / "colors.onnx")


def test_all_of_a_set_without_splits_is_scored_and_packed_with_its_classes(tmp_path, model, capsys):
    """The set lists the classes in another order than the model."""
    data = color_data_set(tmp_path / "data", "[weed, crop, soil]", 12, lambda mask: 2 - mask)
    assert run_verb("pack", data, "--split", "val", "--out", tmp_path / "bag") == 0
    for source in (data, tmp_path / "bag"):
        metrics = evaluate(source, tmp_path / "out", "--overwrite", *model)
        assert (metrics["frames"], metrics["miou"]) == (12, 100)
        assert metrics["runs"][0]["flicker"] is None  # the stills are unrelated
    settings = metrics["runs"][0]["settings"]
    assert (settings["precision"], settings["device"]) == ("fp32", "cpu")
    assert settings["engine"] in capsys.readouterr().out
    assert settings["engine"] in (tmp_path / "out/report.html").read_text()


def test_a_folder_of_neighbouring_frames_has_flicker(tmp_path, model):
    rgb, _ = color_frame(0)
    write_image(tmp_path / "frames/0.png", rgb)
    rgb[:8, :8] = np.roll(rgb[:8, :8], 1, 2)
    write_image(tmp_path / "frames/1.png", rgb)
    (run,) = evaluate(tmp_path / "frames", tmp_path / "out", *model)["runs"]
    assert run["flicker"] == pytest.approx(100 / 48)


def test_models_with_other_names_are_compared_on_the_classes_they_share(tmp_path, capsys):
    better = color_model(tmp_path / "a/weights.onnx", "[soil, crop, thistle]")
    worse = color_model(tmp_path / "b/weights.onnx", seen=(0, 2, 1))
    data = color_data_set(tmp_path / "data")
    metrics = evaluate(data, tmp_path / "out", "--weights", better, "--weights", worse)
    assert [run["miou"] for run in metrics["runs"]] == [100, 50]
    assert [run["name"] for run in metrics["runs"]] == [f"onnx {n}/weights.onnx" for n in "ab"]
    assert sorted(metrics["classes_left_out"]) == ["thistle", "weed"]
    assert "share: soil, crop. Left out: " in capsys.readouterr().out

    (data / "classes.yaml").write_text("classes: [road, car, sky]")
    assert run_verb("eval", data, "--out", tmp_path / "none", "--weights", worse) == 1
    assert "share no class" in capsys.readouterr().err


def test_finer_classes_are_merged_on_request(tmp_path):
    classes = "[{name: road, id: 0}, {name: car, id: 13}, {name: truck, id: 14}]"
    confused = color_model(tmp_path / "net.onnx", classes, seen=(0, 2, 1))
    data = color_data_set(tmp_path / "data", classes)
    metrics = evaluate(data, tmp_path / "out", "--weights", confused, "--merge", "camvid")
    assert metrics["iou"] == {"road": 100, "car": 100}


def test_two_classes_saved_as_0_and_255_stop_the_run(tmp_path, capsys):
    two = color_model(tmp_path / "two.onnx", "[soil, crop]", seen=(0, 1))
    data = color_data_set(tmp_path / "data", "[soil, crop]", 1, lambda mask: 255 * (mask & 1))
    assert run_verb("eval", data, "--out", tmp_path / "out", "--weights", two) == 1
    assert "255 means unlabelled" in capsys.readouterr().err


def test_the_crop_and_the_bit_depth_are_the_nodes(tmp_path):
    data = color_data_set(tmp_path / "data", count=1)
    rgb, channels = color_frame(0)
    cv2.imwrite(str(data / "images/0.png"), rgb[..., ::-1].astype(np.uint16) << 2)
    options = ["--weights", color_model(tmp_path / "net.onnx", size="64x32"), "--crop-bottom=0.333"]
    (run,) = evaluate(data, tmp_path / "out", *options)["runs"]
    assert run["pixel_accuracy"] == pytest.approx(200 / 3)
    assert run["iou"]["soil"] == pytest.approx(
        100 * (channels[:32] == 0).sum() / (channels == 0).sum()
    )
    (run,) = evaluate(data, tmp_path / "dark", *options, "--bit-depth=16")["runs"]
    assert (run["frames_blind"], run["miou"]) == (1, 0)


def test_a_skipped_frame_is_recorded_and_fails_the_run(tmp_path, model, capsys):
    data = color_data_set(tmp_path / "data")
    (data / "images/1.png").write_bytes(b"\x89PNG")
    assert run_verb("eval", data, "--out", tmp_path / "out", *model) == 1
    assert "1 of 3 frames were unreadable" in capsys.readouterr().err
    (run,) = json.loads((tmp_path / "out/metrics.json").read_text())["runs"]
    assert (run["frames"], run["frames_unreadable"], run["miou"]) == (2, 1, 100)
    assert run_verb("pack", data, "--out", tmp_path / "bag") == 1


def test_overwrite_replaces_only_the_report_and_only_by_a_whole_one(tmp_path, model, capsys):
    data, out = color_data_set(tmp_path / "data", count=1), tmp_path / "out"
    out.mkdir()
    (out / "metrics.json").symlink_to(data / "images/0.png")
    assert run_verb("eval", data, "--out", out, "--overwrite", *model) == 1
    assert "is among the inputs" in capsys.readouterr().err

    (out / "metrics.json").unlink()
    for name in ("notes.txt", "report.html"):
        (out / name).write_text("mine")
    (out / "metrics.json").symlink_to(out / "notes.txt")
    write_image(data / "masks/0.png", np.full((48, 64), 77, np.uint8))
    assert run_verb("eval", data, "--out", out, "--overwrite", *model) == 1
    assert {path.read_text() for path in out.iterdir()} == {"mine"}
    evaluate(color_data_set(data, count=1), out, "--overwrite", *model)
    assert (out / "notes.txt").read_text() == "mine"
    assert run_verb("pack", data, "--out", out / "notes.txt") == 1
    assert (out / "notes.txt").read_text() == "mine"


def test_a_report_may_lie_in_a_data_set_unless_that_would_hide_the_set(tmp_path, model, capsys):
    data = color_data_set(tmp_path / "unzipped/data", count=1)
    assert run_verb("eval", data.parent, "--out", data.parent / "out", *model) == 1
    assert "lies inside the input" in capsys.readouterr().err
    for _ in range(2):
        assert evaluate(data, data / "out", "--overwrite", *model)["frames"] == 1
