import json
from zipfile import ZipFile

import numpy as np

from color_support import color_frame, color_model
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.datasets.layouts import open_dataset
from support import run_verb


def test_unsure_frames_are_picked_and_read_back_as_a_cvat_export(tmp_path, capsys):
    for n in range(8):
        write_image(tmp_path / f"frames/cam 1/{n}.png", color_frame(n)[0])
    rgb, channels = color_frame(20)
    unsure = np.uint8(rgb // 100 + 60 * (1 + channels[..., None]))  # nearly grey
    write_image(tmp_path / "frames/unsure.png", unsure)
    same = "color: [0, 0, 0]"
    classes = (
        f"[{{name: road, id: 0}}, {{name: 'cone: red', id: 19, {same}}}, {{name: car, id: 13}}]"
    )
    model, out = color_model(tmp_path / "net.onnx", classes), tmp_path / "out"
    command = ["pick", tmp_path / "frames", "--count", 3, "--out", out, "--weights", model]

    assert run_verb(*command) == 0

    picked = {
        frame.name: (frame, label) for frame, label in open_dataset(out, "val", whole=True).pairs()
    }
    assert len(picked) == 3
    frame, label = picked["unsure"]
    np.testing.assert_array_equal(frame.rgb, unsure)
    np.testing.assert_array_equal(label, np.uint8([0, 19, 13])[channels])
    with ZipFile(out / "annotations.zip") as archive:
        assert archive.read("ImageSets/Segmentation/default.txt").decode().split() == list(picked)
        masks = {f"SegmentationClass/{name}.png" for name in picked}
        assert set(archive.namelist()) >= {"labelmap.txt", *masks}
    labels = json.loads((out / "cvat_labels.json").read_text())
    assert [each["name"] for each in labels] == ["background", "road", "cone_ red", "car"]
    assert len({each["color"] for each in labels}) == 4
    assert not list(out.glob(".*"))

    assert run_verb(*command) == 1
    assert "exists; choose another --out" in capsys.readouterr().err


def test_a_pick_reads_back_with_the_models_classes_and_no_others(tmp_path, capsys):
    write_image(tmp_path / "frames/0.png", color_frame(0)[0])
    classes = "[{name: road, id: 0}, {name: obstacle, id: 254}, {name: cone, id: 19}]"
    model = color_model(tmp_path / "net.onnx", classes, "64x32")
    command = ["pick", tmp_path / "frames", "--weights", model, "--crop-bottom=0.333", "--out"]
    assert run_verb(*command, tmp_path / "frames/picked") == 1
    assert "lies inside the input" in capsys.readouterr().err
    assert run_verb(*command, tmp_path / "out") == 0
    frames = open_dataset(tmp_path / "out", "val", whole=True).load()
    assert [each.id for each in frames.classes] == [0, 19, 254]
    np.testing.assert_array_equal(
        frames.labels[0][:32], np.uint8([0, 254, 19])[color_frame(0)[1][:32]]
    )
    assert (frames.labels[0][32:] == 255).all()
