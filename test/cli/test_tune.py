import pytest
import yaml

from bag_support import CAMERA, recording
from color_support import color_data_set, color_frame, color_model
from rt_seg_ros.evaluation.tuning import trials
from rt_seg_ros.images.files import write_image
from support import run_verb


@pytest.fixture(autouse=True)
def few_timings(monkeypatch):
    monkeypatch.setattr(trials, "_TIMINGS", 3)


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
