import numpy as np
import pytest

from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, OBSTACLE, ROAD_SCENE
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.evaluation.box_scores import BoxScores
from rt_seg_ros.evaluation.obstacle_scores import ObstacleScores
from rt_seg_ros.evaluation.scores import score
from rt_seg_ros.sources.datasets.dataset import LabelledFrames

ROAD, SIDEWALK, LIGHT, PERSON, CAR, BUS = 0, 1, 6, 11, 13, 15


def test_a_fifth_of_a_large_enough_box_finds_its_object():
    mask = np.zeros((100, 200), np.uint8)
    mask[:6, :30] = PERSON  # a fifth
    mask[:5, 50:80] = PERSON  # a sixth
    mask[50:65, :15] = LIGHT
    boxes = [
        Box(PERSON, 0, 0, 30, 30),
        Box(PERSON, 50, 0, 80, 30),
        Box(PERSON, 100, 0, 123, 24),
        Box(LIGHT, 0, 50, 15, 65),
        Box(BUS, 100, 50, 200, 100),
    ]
    scores = BoxScores(CITYSCAPES, ROAD_SCENE)
    scores.add(boxes, mask)
    assert scores.objects == {"traffic_light": 1, "person": 2, "bus": 1}
    assert scores.found == {"traffic_light": 100, "person": 50, "bus": 0}
    assert scores.precise == {"traffic_light": 100, "person": 100, "bus": 0}


def test_precision_pools_all_frames_and_allows_three_pixels():
    mask = np.zeros((20, 20), np.uint8)
    mask[10] = CAR
    scores = BoxScores(CITYSCAPES, CITYSCAPES)
    scores.add([], mask)
    scores.add([Box(CAR, 1, 9, 7, 11)], mask)
    assert (scores.found, scores.precise) == ({}, {"car": 25})


def test_a_coarser_model_finds_a_bus_as_a_car():
    scores = BoxScores(CITYSCAPES, CAMVID)
    scores.add([Box(BUS, 0, 0, 30, 30)], np.full((30, 30), CAR, np.uint8))
    assert scores.found == {"car": 100}


def test_an_obstacle_is_seen_unless_half_of_it_is_called_ground():
    label = np.zeros((20, 100), np.uint8)
    label[:, :20] = label[:, 30:50] = label[:5, 60:65] = OBSTACLE.id
    mask = np.zeros_like(label)
    mask[:, :11], mask[:, 30:40], mask[:, 40:50], mask[:, 99] = PERSON, OBSTACLE.id, SIDEWALK, CAR
    scores = ObstacleScores(LabelSet.of(ROAD_SCENE), LabelSet.of(ROAD_SCENE))
    scores.add(label, mask)
    assert (scores.objects, scores.seen) == (2, 50)
    assert scores.road_kept == pytest.approx(100 * 1155 / 1175)


@pytest.mark.parametrize("classes", [CAMVID, CITYSCAPES, ROAD_SCENE])
def test_where_no_obstacle_is_labelled_it_is_a_miss_and_no_class_of_the_mean(classes):
    frames = LabelledFrames([], [np.uint8([[ROAD, ROAD, CAR]])], classes)
    scores = score(frames, [np.uint8([[ROAD, OBSTACLE.id, CAR]])], ROAD_SCENE)
    assert scores.iou == {"road": 50, "car": 100}
