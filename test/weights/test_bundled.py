"""The claims of docs/model-card.md."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.core.classes import CAMVID, OBSTACLE
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.evaluation.box_scores import BoxScores
from rt_seg_ros.evaluation.obstacle_scores import ObstacleScores
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.images.files import read_rgb
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.weights.bundled_files import BUNDLED, FOLDER
from scene_support import BUILDING, CAR
from support import ROAD, SKY, assert_road_and_sky, share_of, shared

CAMERAS = ("camvid", "kitti_semantics", "bdd")
WHOLE = [each for each in BUNDLED if each.model != "dino"]  # that need no download


@cache
def frames_of(camera):
    return open_dataset(shared(f"data/{camera}"), "val").load()


def validate(bundled, precision):
    """The masks and the mIoU of each camera."""
    with Segmenter(bundled.model, bundled.name, device="cpu", precision=precision) as segmenter:
        for frames in map(frames_of, CAMERAS):
            masks = [each.mask for each in segmenter.stream(frames.images)]
            assert segmenter.engine.precision == precision
            yield masks, score(frames, masks, segmenter.classes, CAMVID).miou


@pytest.mark.parametrize("bundled", WHOLE, ids=lambda each: each.recipe)
def test_int8_scores_what_is_listed_and_changes_little_on_each_camera(bundled):
    for listed, (rounded, now), (exact, was) in zip(
        bundled.miou, validate(bundled, "int8"), validate(bundled, "fp32"), strict=True
    ):
        assert now == pytest.approx(listed, abs=0.2)
        assert np.mean([(a != b).mean() for a, b in zip(rounded, exact, strict=True)]) <= 0.02
        assert was - now <= 0.5


@pytest.mark.parametrize("size", [(320, 184), (1000, 304)])
@pytest.mark.parametrize("bundled", WHOLE, ids=lambda each: each.recipe)
def test_int8_holds_at_other_sizes(bundled, size, street):
    rounded, exact = (
        Segmenter(bundled.model, bundled.name, size, device="cpu", precision=precision)(street).mask
        for precision in ("int8", "fp32")
    )
    assert (rounded != exact).mean() <= 0.02
    assert_road_and_sky(rounded)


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


# Plainly visible regions of frames that were not trained on; model-labelled. Rows, then columns.
NIGHT = {
    "b1f6c103-5ce1f3c6": [(ROAD, (0.55, 0.8), (0.3, 0.8)), (SKY, (0, 0.12), (0.1, 0.35))],
    "b1f6c103-8b75ea3e": [
        (ROAD, (0.62, 0.75), (0.1, 0.8)),
        (CAR, (0.47, 0.53), (0.37, 0.42)),
        (CAR, (0.46, 0.53), (0.53, 0.58)),
    ],
    "b1f6c103-b00e8aad": [
        (ROAD, (0.56, 0.8), (0.2, 0.7)),
        (CAR, (0.42, 0.7), (0, 0.12)),
        (CAR, (0.43, 0.5), (0.385, 0.44)),
        (BUILDING, (0.32, 0.42), (0.6, 0.8)),
        (SKY, (0.02, 0.15), (0.05, 0.25)),
    ],
    "caec69a1-75429ccd": [
        (ROAD, (0.55, 0.8), (0.1, 0.6)),
        (CAR, (0.43, 0.48), (0.46, 0.5)),
        (BUILDING, (0.05, 0.3), (0.8, 0.98)),
        (SKY, (0.02, 0.2), (0.1, 0.5)),
    ],
}


def right_at_night(segmenter):
    shares = defaultdict(list)
    for name, regions in NIGHT.items():
        mask = segmenter(read_rgb(shared(f"data/bdd/unlabelled/{name}.jpg"))).mask
        for class_id, rows, columns in regions:
            shares[class_id].append(share_of(mask, class_id, rows=rows, columns=columns))
    return {class_id: np.mean(each) for class_id, each in shares.items()}


@pytest.mark.parametrize("bundled", WHOLE, ids=lambda each: each.recipe)
def test_a_bonnet_is_no_person_or_two_wheeler(bundled):
    """Some of BDD100K's masks say that it is."""
    with Segmenter(bundled.model, bundled.name) as segmenter:
        bottoms = [each.mask[-100:] for each in segmenter.stream(frames_of("bdd").images)]
    assert np.isin(bottoms, (11, 12, 17, 18)).mean() < 0.002


# The percent of real obstacles and of people at least, and of frames with a false alarm at most.
SAFETY = {
    "stdc1": (70, 80, 3),
    "stdc1_fast": (70, 75, 4),
    "icnet": (70, 70, 4),
    "duc_hdc": (70, 70, 5),
    "gff": (70, 75, 4),
    "fcenet": (55, 68, 6),
}


@pytest.mark.parametrize("bundled", WHOLE, ids=lambda each: each.recipe)
def test_obstacles_and_people_are_seen_with_few_false_alarms(bundled):
    seen, found, alarms = SAFETY[bundled.recipe]
    lanes, streets = (
        open_dataset(shared(f"data/{each}"), "val", whole=True).load()
        for each in ("obstacles", "bdd_boxes")
    )
    with Segmenter(bundled.model, bundled.name, device="cpu") as segmenter:
        obstacles = ObstacleScores(LabelSet.of(lanes.classes), LabelSet.of(segmenter.classes))
        for label, result in zip(lanes.labels, segmenter.stream(lanes.images), strict=True):
            obstacles.add(label, result.mask)
        boxes, is_alarm = BoxScores(streets.classes, segmenter.classes), []
        for truth, result in zip(streets.boxes, segmenter.stream(streets.images), strict=True):
            boxes.add(truth, result.mask)
            is_alarm.append((result.mask[:430, 320:640] == OBSTACLE.id).sum() >= 100)
    assert obstacles.seen >= seen
    assert obstacles.road_kept >= 99.5
    assert boxes.found["person"] >= found
    assert 100 * np.mean(is_alarm) <= alarms


@pytest.mark.parametrize("level", [0, 128])
def test_a_covered_half_is_no_road(segmenter, street, level):
    covered = street.copy()
    covered[len(street) // 2 :] = level
    assert share_of(segmenter(covered).mask, ROAD, rows=(0.5, 1), columns=(0, 1)) <= 0.05


def test_the_night_is_understood(segmenter):
    assert min(right_at_night(segmenter).values()) >= 0.8
