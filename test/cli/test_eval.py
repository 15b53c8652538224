import json
import shutil
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from bag_support import CAMERA, LABELS, TICK, recording, stamp
from rt_seg_ros.cli.main import main
from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.label_sets import LABEL_SETS
from rt_seg_ros.core.stamps import stamp_text
from rt_seg_ros.images.files import write_image
from support import BUNDLED, ROAD, SKY, evaluate, shared


@pytest.fixture(scope="module")
def drive(street, segmenter):
    """Distinct frames, labelled with the model's own masks: right pairing scores 100."""
    frames = [np.roll(cv2.resize(street, (320, 184)), 40 * n, 1) for n in range(4)]
    return [(rgb, segmenter(rgb).mask) for rgb in frames]


def in_set(mask, name):
    value_of = {each.name: value for value, each in LABEL_SETS[name].meanings.items() if each}
    table = [value_of.get(each.name, 255) for each in CITYSCAPES]
    return np.uint8(table + [0 if name == "cityscapes" else 255] * 237)[mask]


def record(path, drive, relabel=lambda mask: mask):
    with recording(path) as bag:
        for n, (rgb, mask) in enumerate(drive):
            bag.image(CAMERA, stamp(n), rgb)
            if relabel:
                bag.image(LABELS, stamp(n), relabel(mask))
    return path


def test_late_shuffled_and_partial_labels_are_paired_and_the_rest_counted(tmp_path, drive, capsys):
    with recording(tmp_path / "bag") as bag:
        bag.image(LABELS, stamp(3), drive[3][1])
        for n, (rgb, _) in enumerate(drive):
            bag.image(CAMERA, stamp(n), rgb)
        for n in (9, 2, 0):
            bag.image(LABELS, stamp(n), drive[n % 4][1])
    before = (tmp_path / "bag/bag.mcap").read_bytes()

    metrics = evaluate(tmp_path / "bag", tmp_path / "out")

    assert (metrics["frames"], metrics["miou"], metrics["pixel_accuracy"]) == (4, 100, 100)
    assert metrics["iou"]["road"] == 100
    assert metrics["runs"][0]["frames_scored"] == 3
    assert "labels without a frame: 1; frames without a label: 1" in capsys.readouterr().out
    assert (tmp_path / "bag/bag.mcap").read_bytes() == before
    assert main(["eval", str(tmp_path / "bag"), "--out", str(tmp_path / "out")]) == 1
    assert "add --overwrite" in capsys.readouterr().err


def test_label_folder_by_stamp_with_a_mapping_file(tmp_path, drive):
    for n, (_, mask) in enumerate(drive):
        name = stamp_text(stamp(n)) if n % 2 else stamp(n)
        write_image(tmp_path / f"labels/{name}.png", np.uint8((mask == ROAD) + 2 * (mask == SKY)))
    (tmp_path / "map.yaml").write_text("0: ignore\r\n1: road\r\n'2': sky\r\n", "utf-8-sig")
    options = ["--labels", tmp_path / "labels", "--label-set", tmp_path / "map.yaml"]
    metrics = evaluate(record(tmp_path / "bag", drive, None), tmp_path / "out", *options)
    assert metrics["iou"] == {"road": 100, "sky": 100}


@pytest.mark.parametrize("name", ["camvid", "cityscapes"])
def test_another_label_set_stops_the_run_until_it_is_named(tmp_path, drive, name, capsys):
    bag = record(tmp_path / "bag", drive, lambda mask: in_set(mask, name))
    assert main(["eval", str(bag), "--out", str(tmp_path / "out")]) == 1
    assert name in capsys.readouterr().err.splitlines()[-1]
    assert evaluate(bag, tmp_path / "out", "--label-set", name)["miou"] == 100


@pytest.mark.parametrize(
    ("frame_stamps", "label_stamps", "cause"),
    [
        ([0, 0], [5, 6], "the camera has a zero stamp"),
        ([5, 5], [5, 6], "the camera repeats the stamp 0.000000005"),
        ([5, 6], [5, 5], "/camera/labels repeats the stamp"),
        ([5, 6], [7, 8], "none of the 2 labels has a frame"),
    ],
)
def test_stamps_that_cannot_be_paired(tmp_path, drive, frame_stamps, label_stamps, cause, capsys):
    with recording(tmp_path / "bag") as bag:
        for frame_stamp, label_stamp in zip(frame_stamps, label_stamps, strict=True):
            bag.image(CAMERA, frame_stamp, drive[0][0])
            bag.image(LABELS, label_stamp, drive[0][1])
    assert main(["eval", str(tmp_path / "bag"), "--out", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err


def test_without_labels_there_is_speed_shares_and_flicker(tmp_path, drive):
    (_, first), (_, second) = drive[:2]
    (run,) = evaluate(record(tmp_path / "bag", drive[:2], None), tmp_path / "out")["runs"]
    assert run["miou"] is None
    assert run["latency_ms"]["median"] > 0
    assert run["flicker"] == pytest.approx(100 * np.mean(first != second))
    road = [100 * np.mean(mask == ROAD) for mask in (first, second)]
    assert run["timeline"]["class_shares"]["road"] == pytest.approx(road, abs=0.01)


def test_several_runs_and_limits(tmp_path, drive, capsys):
    command = ["eval", str(record(tmp_path / "bag", drive)), "--out", str(tmp_path), "--overwrite"]
    assert main([*command, "--min-miou=99", "--max-latency-ms=1e6"]) == 0
    assert main([*command, "--max-latency-ms=0.001"]) == 1
    assert main([*command, "--min-miou=99", "--input-size=320x184", "--input-size=96x64"]) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("error: stdc1 96x64 has mIoU")
    runs = json.loads((tmp_path / "metrics.json").read_text())["runs"]
    assert [run["settings"]["input_size"] for run in runs] == ["320x184", "96x64"]


def test_the_report_is_self_contained_and_names_stay_text(tmp_path, drive):
    hostile = "<script>$\\x{{ 7 }}$\"'<img src=x>"
    shutil.copy(BUNDLED, tmp_path / hostile)
    write_image(tmp_path / f"frames/{hostile}.png", drive[0][0])
    write_image(tmp_path / f"labels/{hostile}.png", drive[0][1])
    options = ["--labels", tmp_path / "labels", "--weights", tmp_path / hostile]
    evaluate(tmp_path / "frames", tmp_path / "out", *options)

    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed((tmp_path / "out/report.html").read_text())
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    pictures = [attributes["src"] for tag, attributes in tags if tag == "img"]
    assert len(pictures) == 3 + 4
    assert all(picture.startswith("data:image/") for picture in pictures)
    assert sum(hostile in text for text in texts) >= 3


def test_recorded_masks_are_scored_as_paired_and_as_the_vehicle_had_them(tmp_path):
    road, sky = np.full((8, 8), ROAD, np.uint8), np.full((8, 8), SKY, np.uint8)
    with recording(tmp_path / "bag") as bag:
        for n, label in enumerate([road, road, sky, sky]):
            bag.image(CAMERA, stamp(n), np.zeros((8, 8, 3), np.uint8), stamp(n))
            bag.image(LABELS, stamp(n), label, stamp(n))
            if n != 1:
                bag.image("/theirs", stamp(n), label, stamp(n) + TICK // 4)
    (run,) = evaluate(tmp_path / "bag", tmp_path / "out", "--mask-topic", "/theirs")["runs"]
    assert (run["miou"], run["frames_dropped"], run["latency_ms"]["max"]) == (100, 1, 25)
    # Held: nothing, road, road, sky. So road is 1 of 3 and sky 1 of 2.
    assert run["miou_realtime"] == pytest.approx((100 / 3 + 50) / 2)


def test_masks_written_by_segment_keep_the_stamps(tmp_path, drive):
    from rt_seg_ros.evaluation.mask_stores import read_topic
    from rt_seg_ros.sources.bag import Bag

    command = ["segment", str(record(tmp_path / "bag", drive)), f"--bag-out={tmp_path / 'm.mcap'}"]
    assert main([*command, f"--out={tmp_path / 'a'}"]) == 0
    assert main([*command, f"--out={tmp_path / 'b'}"]) == 1
    masks = read_topic(Bag(tmp_path / "m.mcap"), "/segmentation/mask", "")
    np.testing.assert_array_equal([masks.read(stamp(n)) for n in range(4)], [m for _, m in drive])


def test_a_packed_data_set_scores_like_its_folder(tmp_path):
    for folder in ("val", "valannot"):
        (tmp_path / "data" / folder).mkdir(parents=True)
        for path in sorted(shared(f"data/camvid/{folder}").iterdir())[::25]:
            shutil.copy(path, tmp_path / "data" / folder)
    assert main(["pack", str(tmp_path / "data"), "--split=val", f"--out={tmp_path / 'bag'}"]) == 0
    folder, bag = (evaluate(tmp_path / name, tmp_path / f"{name}_out") for name in ("data", "bag"))
    assert bag["input"]["label_set"] == "camvid_train_ids"
    assert bag["iou"] == folder["iou"]
    assert bag["miou"] > 50


def test_scores_equal_those_of_cityscapesscripts(tmp_path):
    from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as official

    rng, pairs = np.random.default_rng(0), []
    with recording(tmp_path / "bag") as bag:
        for n in range(3):
            label = rng.choice([*range(28), 33], (24, 32)).astype(np.uint8)  # no bus, no train
            guess = rng.choice([0, *range(7, 29)], label.shape)  # 0: no prediction
            mask = np.where(rng.random(label.shape) < 0.6, label, guess).astype(np.uint8)
            bag.image(CAMERA, stamp(n), np.zeros((24, 32, 3), np.uint8))
            bag.image("/theirs", stamp(n), mask)
            pairs.append([tmp_path / f"{kind}/{stamp(n)}.png" for kind in ("masks", "labels")])
            write_image(pairs[-1][0], mask)
            write_image(pairs[-1][1], label)
    official.args.evalInstLevelScore = False
    matrix = official.generateMatrix(official.args)
    for mask, label in pairs:
        official.evaluatePair(str(mask), str(label), matrix, {}, {}, official.args)
    expected = {
        each.name.replace(" ", "_"): 100
        * official.getIouScoreForLabel(each.id, matrix, official.args)
        for each in official.labels
        if each.id >= 0
    }

    options = ["--mask-topic=/theirs", "--mask-set=cityscapes", "--label-set=cityscapes"]
    metrics = evaluate(
        tmp_path / "bag", tmp_path / "out", "--labels", tmp_path / "labels", *options
    )

    assert metrics["iou"] == pytest.approx({k: v for k, v in expected.items() if not np.isnan(v)})
    assert metrics["miou"] == pytest.approx(official.getScoreAverage(expected, official.args))


def test_cityscapes_layout_says_that_its_labels_are_label_ids(tmp_path, drive):
    for n, (rgb, mask) in enumerate(drive[:1]):
        write_image(tmp_path / f"leftImg8bit/val/ulm/ulm_{n}_leftImg8bit.png", rgb)
        label = in_set(np.where(mask == 2, 3, mask), "cityscapes")  # buildings, labelled as walls
        write_image(tmp_path / f"gtFine/val/ulm/ulm_{n}_gtFine_labelIds.png", label)
    metrics = evaluate(tmp_path, tmp_path / "out", "--merge", "camvid")
    assert (metrics["miou"], metrics["merged_classes"]["wall"]) == (100, "building")
