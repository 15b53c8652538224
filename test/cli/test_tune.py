import re

import pytest
import yaml

from bag_support import CAMERA, recording
from color_support import color_data_set, color_frame, color_model
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.tuning import candidates, trials
from rt_seg_ros.images.files import write_image
from rt_seg_ros.weights.dino_backbone import is_on_disk
from support import run_verb


@pytest.fixture(autouse=True)
def few_timings(monkeypatch):
    monkeypatch.setattr(trials, "_TIMINGS", 3)
    monkeypatch.setattr(candidates, "is_on_disk", lambda: False)


def parameters(path):
    return yaml.safe_load(path.read_text())["/**"]["ros__parameters"]


def test_labels_choose_the_weights_and_the_size(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wrong = color_model(tmp_path / "wrong.onnx", fixed=True, seen=(0, 2, 1))
    right = color_model(tmp_path / "my #1: best.onnx")
    command = [
        "tune",
        color_data_set(tmp_path / "data", block=1),
        "--budget-ms=1e4",
        "--out=params.yaml",
    ]
    assert run_verb(*command, "--weights", wrong, "--weights", right.name, "--device=cpu") == 0
    chosen = parameters(tmp_path / "params.yaml")
    assert (chosen["weights"], chosen["input_size"]) == (str(right), "64x48")
    assert (chosen["model"], chosen["device"]) == ("", "cpu")
    said = capsys.readouterr().out
    assert "Ranked by mIoU over the classes that are labelled in 3 frames" in said
    assert "stdc1" not in said  # the bundled weights lack these classes
    assert run_verb(*command) == 1
    assert "add --overwrite" in capsys.readouterr().err


def test_when_nothing_fits_there_is_a_report_but_no_parameter_file(tmp_path, capsys):
    with recording(tmp_path / "frames") as bag:
        bag.image(CAMERA, 0, color_frame(0)[0])  # without labels, no stamp is needed
    model = color_model(tmp_path / "net.onnx", fixed=True)
    command = ["tune", tmp_path / "frames", "--out", tmp_path / "p.yaml", "--weights", model]
    assert run_verb(*command, "--no-bundled", "--budget-ms=0.001") == 1
    assert "Nothing fits 0.001 ms: the fastest, onnx net.onnx 64x48" in capsys.readouterr().err
    assert not (tmp_path / "p.yaml").exists()
    assert "a stand-in ranks the runs" in (tmp_path / "p.html").read_text()
    assert run_verb(*command, "--no-bundled", "--budget-ms=1e4") == 0

    command[3] = model.with_suffix(".yaml")
    assert run_verb(*command, "--budget-ms=1e4", "--overwrite") == 1
    assert "is among the inputs" in capsys.readouterr().err


def test_the_bundled_weights_are_tuned_in_the_shape_of_the_cropped_frame(tmp_path, street):
    write_image(tmp_path / "frames/0.png", street[::8, ::8][:44, :80].copy())
    options = ["--budget-ms=1e4", "--crop-bottom=0.25", "--engine=pytorch"]
    assert run_verb("tune", tmp_path / "frames", "--out", tmp_path / "p.yaml", *options) == 0
    chosen = parameters(tmp_path / "p.yaml")
    assert chosen["weights"] in ("bundled", "fast")
    assert (chosen["model"], chosen["input_size"], chosen["crop_bottom"]) == (
        "stdc1",
        "80x32",
        0.25,
    )


@pytest.mark.skipif(not is_on_disk(), reason="dino's backbone is not downloaded")
def test_dino_leads_the_candidates_in_whole_patches_only_where_it_is_on_disk(monkeypatch):
    def found():
        return candidates.find_candidates(ModelSettings(), [], Size(960, 540), with_bundled=True)

    assert [str(each.settings.weights) for each in found()] == ["bundled", "fast"]
    monkeypatch.setattr(candidates, "is_on_disk", is_on_disk)
    dino, *others = found()
    assert (dino.card.model, len(others)) == ("dino", 2)
    assert len(dino.sizes) > 8
    assert not any(side % 14 for size in dino.sizes for side in size)


def test_one_stray_pixel_of_an_absent_class_does_not_decide(tmp_path, capsys):
    """The better model calls one pixel weed, which is nowhere labelled; the other blurs edges."""
    data = color_data_set(tmp_path / "data", count=1, relabel=lambda mask: mask % 2, block=2)
    rgb, channels = color_frame(0, 2)
    rgb[channels == 2] = (230, 30, 30)
    rgb[0, 0] = (30, 30, 230)
    write_image(data / "images/0.png", rgb)
    better = color_model(tmp_path / "better.onnx", fixed=True)
    worse = color_model(tmp_path / "worse.onnx", size="40x32", fixed=True, seen=(0, 1, 0))
    options = ["--weights", worse, "--weights", better, "--no-bundled", "--budget-ms=1e4"]
    assert run_verb("tune", data, "--out", data / "p.yaml", *options) == 0
    assert parameters(data / "p.yaml")["weights"] == str(better)
    blurred, sharp = map(float, re.findall(r"fp32 +1 +([\d.]+)", capsys.readouterr().out))
    assert 200 / 3 < blurred < sharp  # with weed in the mean, the better one would have two thirds
