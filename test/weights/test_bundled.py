"""The claims of docs/model-card.md."""

from functools import cache

import numpy as np
import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.images.files import read_rgb
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.weights.bundled_files import BUNDLED, FOLDER
from support import ROAD, SKY, assert_road_and_sky, share_of, shared

CAMERAS = ("camvid", "kitti_semantics", "bdd")
TAUGHT = [each for each in BUNDLED if each.model == "stdc1"]


@cache
def frames_of(camera):
    return open_dataset(shared(f"data/{camera}"), "val").load()


def validate(bundled, precision):
    """The masks and the mIoU of each camera."""
    with Segmenter(bundled.model, bundled.name, device="cpu", precision=precision) as segmenter:
        for frames in map(frames_of, CAMERAS):
            masks = [each.mask for each in segmenter.stream(frames.images)]
            yield masks, score(frames, masks, segmenter.classes, CAMVID).miou


@pytest.mark.parametrize("bundled", BUNDLED, ids=lambda each: each.recipe)
def test_int8_scores_what_is_listed(bundled):
    assert [miou for _, miou in validate(bundled, "int8")] == pytest.approx(bundled.miou, abs=0.2)


@pytest.mark.parametrize("bundled", TAUGHT, ids=lambda each: each.recipe)
def test_int8_changes_little_on_each_camera(bundled):
    for (rounded, now), (exact, was) in zip(
        validate(bundled, "int8"), validate(bundled, "fp32"), strict=True
    ):
        assert np.mean([(a != b).mean() for a, b in zip(rounded, exact, strict=True)]) <= 0.02
        assert was - now <= 0.5


@pytest.mark.parametrize("size", [(320, 184), (1000, 304)])
@pytest.mark.parametrize("bundled", TAUGHT, ids=lambda each: each.recipe)
def test_int8_holds_at_other_sizes(bundled, size, street):
    with Segmenter(bundled.model, bundled.name, size, device="cpu", precision="int8") as segmenter:
        assert_road_and_sky(segmenter(street).mask)


def test_the_files_are_small():
    sizes = [path.stat().st_size / 2**20 for path in FOLDER.iterdir()]
    assert max(sizes) < 16
    assert sum(sizes) < 50


@pytest.mark.parametrize("clip", [None, "data/dashcam/highway.mp4"])
def test_road_and_sky_on_other_cameras(segmenter, clip):
    for index, frame in enumerate(open_footage(clip and shared(clip))):
        if index % 20 == 0:
            assert_road_and_sky(segmenter(frame.rgb).mask)
    assert index > 60


def test_kitti_road_is_road_and_its_blue_wall_is_not_sky(segmenter):
    yard, lane = (
        segmenter(read_rgb(shared(f"data/kitti/image_2/00000{n}.png"))).mask for n in (0, 2)
    )
    assert share_of(lane, ROAD, rows=(0.75, 1), columns=(0.42, 0.6)) > 0.9
    assert share_of(lane, SKY, rows=(0, 0.1), columns=(0.54, 0.58)) > 0.9
    assert share_of(yard, SKY, rows=(0.1, 0.5), columns=(0.1, 0.35)) < 0.1
