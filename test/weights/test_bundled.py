"""The claims of docs/model-card.md."""

import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.images.files import read_rgb
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.weights.bundled_files import BUNDLED_MIOU, bundled_file
from support import ROAD, SKY, assert_road_and_sky, share_of, shared


def validation_miou(model, precision):
    frames = open_dataset(shared("data/camvid"), "val").load()
    segmenter = Segmenter(model, device="cpu", precision=precision)
    assert segmenter.engine.precision == precision
    return score(frames, (each.mask for each in segmenter.stream(frames.images))).miou


@pytest.mark.parametrize("model", BUNDLED_MIOU)
def test_int8_scores_what_is_listed(model):
    assert validation_miou(model, "int8") == pytest.approx(BUNDLED_MIOU[model], abs=0.2)


def test_int8_costs_the_default_model_little():
    assert validation_miou("stdc1", "fp32") - BUNDLED_MIOU["stdc1"] <= 0.5


def test_the_files_are_small():
    sizes = [bundled_file(model).stat().st_size / 2**20 for model in BUNDLED_MIOU]
    assert max(sizes) < 16
    assert sum(sizes) < 50


@pytest.mark.parametrize("clip", [None, "data/dashcam/highway.mp4"])
def test_road_and_sky_on_other_cameras(segmenter, clip):
    for index, frame in enumerate(open_footage(clip and shared(clip))):
        if index % 20 == 0:
            assert_road_and_sky(segmenter(frame.rgb).mask)
    assert index > 60


def test_kitti_road_is_road_and_most_of_its_blue_wall_is_not_sky(segmenter):
    yard, lane = (
        segmenter(read_rgb(shared(f"data/kitti/image_2/00000{n}.png"))).mask for n in (0, 2)
    )
    assert share_of(lane, ROAD, rows=(0.75, 1), columns=(0.42, 0.6)) > 0.9
    assert share_of(lane, SKY, rows=(0, 0.1), columns=(0.54, 0.58)) > 0.9
    assert share_of(yard, SKY, rows=(0.1, 0.5), columns=(0.1, 0.35)) < 0.2
