"""Each form of boxes is written as its tool writes it, and must give the same boxes."""

import json

import numpy as np
import pytest

from color_support import color_model
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset
from support import evaluate, run_verb

IMAGE = np.full((50, 100, 3), (200, 30, 30), np.uint8)
IMAGE[10:40, 20:60] = (30, 200, 30)
NAMES = ["Pedestrian", "cone", "traffic light"]
LINES = "0 0.4 0.5 0.4 0.6\n1 0.95 0.1 0.3 0.2\n"
BOXES = [[Box(11, 20, 10, 60, 40), Box(19, 80, 0, 100, 10)], []]


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is IMAGE:
            write_image(root / name, IMAGE)
        else:
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def frames_in(images, labels, lines=LINES):
    return {f"{images}/a.1.png": IMAGE, f"{images}/b.png": IMAGE, f"{labels}/a.1.txt": lines}


def coco(*more, **changes):
    annotations = [
        {"image_id": 0, "category_id": 1, "bbox": [20, 10, 40, 30], "segmentation": []} | changes,
        {"image_id": 0, "category_id": 2, "bbox": [110, 10, -30, -10]},
        *more,
    ]
    images = [
        {"id": n, "file_name": name, "width": 100, "height": 50}
        for n, name in enumerate(["a.png", "b.png"])
    ]
    categories = [{"id": n, "name": name} for n, name in enumerate(["__background__", *NAMES])]
    document = {"images": images, "annotations": annotations, "categories": categories}
    return {"val.json": json.dumps(document), "val/a.png": IMAGE, "val/b.png": IMAGE}


LISTED = "\n".join(NAMES)
ULTRALYTICS = frames_in("images/val", "labels/val") | {"data.yaml": f"names: {NAMES}"}
FORMS = {
    "COCO": coco(),
    "Ultralytics": ULTRALYTICS | frames_in("images/train", "labels/train", ""),
    "Roboflow": frames_in("valid/images", "valid/labels")
    | frames_in("train/images", "train/labels", "")
    | {"data.yaml": f"train: ../train/images\nval: ../valid/images\nnc: 3\nnames: {NAMES}"},
    "named folders": frames_in("images/night", "labels/night")
    | frames_in("images/day", "labels/day", "")
    | {"my.yml": f"val: /content/set/images/night\ntest:\nnames: {dict(enumerate(NAMES))}"},
    "lists": frames_in("images", "labels")
    | {"images/c.png": IMAGE, "val.txt": "./images/a.1.png\r\nC:\\set\\images\\b.png\r\n"}
    | {"classes.txt": LISTED},
    "Darknet": frames_in("obj_train_data", "obj_train_data")
    | {"obj.names": LISTED, "train.txt": "data/obj_train_data/a.1.png\ndata/obj_train_data/b.png"},
    "labelImg": frames_in(".", ".") | {"classes.txt": LISTED},
    "predictions": ULTRALYTICS | {"labels/val/a.1.txt": LINES.replace("\n", "\t0.9\r\n\r\n")},
    "poses": frames_in("images", "labels", LINES.replace("\n", " 0.4 0.5 2\n"))
    | {"data.yaml": f"kpt_shape: [1, 3]\nnames: {NAMES}"},
}


def opened(root):
    return open_dataset(root, "val", whole=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("memory", [0, 1 << 30])
def test_every_form_gives_the_same_boxes_and_no_labelled_pixel(form, memory, tmp_path):
    frames = opened(write(tmp_path, FORMS[form])).load(memory)
    assert frames.boxes == BOXES
    assert [each.name for each in frames.classes] == ["traffic_light", "person", "cone"]
    np.testing.assert_array_equal(list(frames.images), [IMAGE] * 2)
    np.testing.assert_array_equal(list(frames.labels), np.full((2, 50, 100), 255))


@pytest.mark.parametrize(
    "files",
    [
        coco({"image_id": 0, "category_id": 3, "segmentation": [[0, 0, 10, 0, 10, 5, 0, 5]]}),
        ULTRALYTICS | {"labels/val/a.1.txt": LINES + "2 0 0 0.1 0 0.1 0.1 0 0.1"},
    ],
)
def test_polygons_beside_boxes_are_the_masks(files, tmp_path):
    frames = opened(write(tmp_path, files)).load()
    assert [box[1:] for box in frames.boxes[0]] == [box[1:] for box in BOXES[0]]
    assert (frames.labels[0][:5, :10] == 6).all()
    assert (frames.labels[0] == 6).sum() == 50
    assert frames.labels[0][20, 30] == 255


def test_a_turned_box_is_the_box_around_it(tmp_path):
    frames = opened(write(tmp_path, coco(attributes={"rotation": 90.0}))).load()
    assert frames.boxes[0][0] == pytest.approx((11, 25, 5, 55, 45))


def test_a_set_may_have_one_class_and_say_that_all_is_boxed(tmp_path):
    write(tmp_path, frames_in("images", "labels", "0 .5 .5 1 1") | {"classes.txt": "obstacle"})
    assert not opened(tmp_path).all_boxed
    write(tmp_path, {"classes.yaml": "all_boxed: True"})
    assert opened(tmp_path).all_boxed
    assert opened(tmp_path).load().boxes == [[Box(254, 0, 0, 100, 50)], []]
    write(tmp_path, {"classes.yaml": "classes: [{name: obstacle, id: 30}]"})
    assert opened(tmp_path).load().boxes[0][0].class_id == 30


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (ULTRALYTICS | {"labels/val/b.txt": "3 .5 .5 .1 .1"}, "b.txt .* class 3 has no name"),
        (ULTRALYTICS | {"labels/val/b.txt": "0 40 25 40 30"}, "shares of the image's sides"),
        (ULTRALYTICS | {"labels/val/b.txt": "0 0,5 0,5 0,1 0,1"}, "a class and four numbers"),
        (ULTRALYTICS | {"labels/val/b.txt": "0 .5 .5 nan .1"}, "0 to 1"),
        (ULTRALYTICS | {"labels/val/c.txt": LINES}, "c.txt has no partner"),
        (ULTRALYTICS | {"images/val/b.png": b"\x89PNG"}, "b.png is damaged"),
        (ULTRALYTICS | {"classes.yaml": "all_boxed: mostly"}, "valid values: true"),
        (frames_in("images", "labels"), "nothing names their classes"),
        ({"obj.names": LISTED, "obj_train_data/a.txt": LINES}, "but no images"),
        (coco(bbox=[1, 2, 3]), "val.json cannot be read"),
        (coco() | {"val.json": coco()["val.json"].replace(": 100", ": 64")}, "is 64x50 but its"),
    ],
)
def test_faulty_boxes_are_named(files, message, tmp_path):
    with pytest.raises(RtSegError, match=message):
        opened(write(tmp_path, files)).load(0)


def test_images_beside_other_texts_are_no_data_set(tmp_path):
    assert not is_dataset(write(tmp_path, {"a.png": IMAGE, "poses.txt": "1 0.5 0.5 0.1 0.1"}))


def test_eval_reports_what_is_found_and_pack_refuses(tmp_path, capsys):
    data = write(tmp_path / "data", ULTRALYTICS)
    model = color_model(tmp_path / "net.onnx", "[road, person, sky]", "100x50")
    metrics = evaluate(data, tmp_path / "out", "--weights", model)
    assert (metrics["found"], metrics["precise"]) == ({"person": 100}, {"person": 50})
    assert (metrics["miou"], metrics["runs"][0]["frames_scored"]) == (None, 2)
    said = capsys.readouterr().out
    assert "person 1 100.00 50.00" in " ".join(said.split())
    assert "a model lacks are left out: traffic_light, cone" in said
    assert "Objects by class" in (tmp_path / "out/report.html").read_text()
    assert run_verb("pack", data, "--out", tmp_path / "bag") == 1
    assert "has only boxes" in capsys.readouterr().err
