"""What a teacher makes of labels and boxes, and how a run's result is judged."""

import cv2
import numpy as np
import pytest

from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, OBSTACLE, ROAD_SCENE, SegmentClass
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data.sets import Sight
from rt_seg_ros.training.teaching.cache import Cache
from rt_seg_ros.training.teaching.lessons import (
    as_far_as_time_allows,
    model_labelled,
    with_finer_labels,
    with_gaps_filled,
)
from rt_seg_ros.training.teaching.teacher import load_teacher
from rt_seg_ros.training.validation import Validation
from support import ROAD, SKY, assert_road_and_sky
from training_support import CPU, frame_set

SIDEWALK, LIGHT, PERSON, CAR, TRUCK, BUS = 1, 6, 11, 13, 14, 15
CONE = SegmentClass(19, "cone", (1, 1, 1))


class Certain:
    """A teacher that sees the same mask in every frame, with road as its second choice."""

    classes, identity = ROAD_SCENE, "certain"

    def __init__(self, folder, mask):
        self.cache, self.calls = Cache(folder), 0
        self._mask = np.array(mask, ndmin=2)

    def probabilities(self, rgb, sight, keep=True):
        self.calls += 1
        ids = np.array([each.id for each in self.classes])
        return np.float32(0.9 * (self._mask[..., None] == ids) + 0.1 * (ids == ROAD))


def one_frame(ids, classes, boxes=(), **options):
    label = np.array(ids, np.uint8, ndmin=2)
    image = np.zeros((*label.shape, 3), np.uint8)
    return frame_set(LabelledFrames([image], [label], classes, boxes and [boxes]), **options)


def names_in(frames):
    names = {each.id: each.name for each in frames.classes}
    return [names.get(each) for each in frames.labels[0][0]]


def test_a_teacher_splits_coarse_labels_and_overrules_none(tmp_path):
    coarse = one_frame([CAR, CAR, ROAD, 255], CAMVID)
    finer = with_finer_labels(coarse, Certain(tmp_path, [TRUCK, CAR, TRUCK, CAR]))
    assert names_in(finer.training) == ["truck", "car", "road", None]
    assert not any(each.covers for each in finer.training.classes)


def test_known_classes_stay_where_only_a_few_were_drawn(tmp_path):
    drawn = one_frame([ROAD, CONE.id, 255, 255], (CITYSCAPES[ROAD], CONE))
    filled = with_gaps_filled(drawn, CAMVID, Certain(tmp_path, [SKY, CAR, TRUCK, ROAD]), 0.6)
    assert names_in(filled.training) == ["road", "cone", "car", None]
    assert set(filled.training.classes) == {CONE, *CAMVID}


def test_a_new_class_never_takes_the_id_of_a_known_one(tmp_path):
    drawn = one_frame([1, 255], (SegmentClass(1, "lane", (9, 9, 9)),))
    filled = with_gaps_filled(drawn, ROAD_SCENE, Certain(tmp_path, [ROAD, SIDEWALK]), 0.6)
    assert filled.training.labels[0].tolist() == [[19, SIDEWALK]]


@pytest.mark.parametrize("all_boxed", [False, True])
def test_boxes_correct_the_teacher(all_boxed, tmp_path):
    seen = np.full((60, 200), ROAD)
    seen[10:40, 10:40] = seen[10:40, 50:70] = CAR  # a bus, and a reflection
    boxes = [
        Box(BUS, 5, 5, 45, 45),
        Box(PERSON, 80, 10, 100, 50),  # which the teacher has missed
        Box(LIGHT, 110, 10, 120, 30),
        Box(CONE.id, 130, 10, 150, 50),
        Box(CAR, 170, 10, 190, 30),
    ]
    classes = (*(CITYSCAPES[n] for n in (LIGHT, PERSON, CAR, BUS)), CONE)
    given = one_frame(np.full(seen.shape, 255), classes, boxes, all_boxed=all_boxed)
    label = with_gaps_filled(given, ROAD_SCENE, Certain(tmp_path, seen), 0.6).training.labels[0]

    assert np.array_equal(label[:, :48] == BUS, seen[:, :48] == CAR)
    assert label[6, 6] == label[55, 100] == ROAD
    assert label[20, 60] == (ROAD if all_boxed else CAR)
    assert (label[30, 90], label[11, 81]) == (PERSON, 255)
    assert (label[10:30, 110:120] == LIGHT).mean() > 0.85
    assert label[30, 140] == CONE.id


def test_a_teachers_obstacles_are_no_labels(tmp_path):
    teacher, image = Certain(tmp_path, [OBSTACLE.id, ROAD]), np.zeros((1, 2, 3), np.uint8)
    assert model_labelled([image], teacher, Sight(), 0.5).labels[0].tolist() == [[255, ROAD]]


def test_any_boxes_give_their_class_only_inside_them(tmp_path):
    rng = np.random.default_rng(0)
    classes = tuple(CITYSCAPES[n] for n in (LIGHT, PERSON, CAR, BUS))
    for trial in range(20):
        seen = rng.choice([ROAD, SKY, CAR, PERSON, OBSTACLE.id], (6, 8))
        corners = np.sort(rng.uniform(0, 48, (8, 2, 2)), 1).reshape(8, 4)
        boxes = [Box(classes[n % 4].id, *each) for n, each in enumerate(corners.tolist())]
        given = one_frame(np.full((48, 48), 255), classes, boxes, all_boxed=True)
        teacher = Certain(tmp_path / str(trial), seen)
        label = with_gaps_filled(given, ROAD_SCENE, teacher, 0.5).training.labels[0]
        for each in classes:
            outside = label == each.id
            for _, left, top, right, bottom in (box for box in boxes if box.class_id == each.id):
                outside[
                    int(top) - 1 if top > 1 else 0 : int(bottom) + 2,
                    max(int(left) - 1, 0) : int(right) + 2,
                ] = False
            assert not outside.any()


@pytest.mark.parametrize(
    "damage", [lambda x: x[: len(x) // 2], lambda x: b"", lambda x: x[:70] + bytes(20) + x[90:]]
)
def test_a_damaged_cache_entry_is_made_again(damage, tmp_path):
    teacher = Certain(tmp_path, [SKY, ROAD])
    labels = model_labelled([np.zeros((1, 2, 3), np.uint8)], teacher, Sight(), 0.5).labels
    assert labels[0].tolist() == labels[0].tolist() == [[SKY, ROAD]]
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert labels[0].tolist() == [[SKY, ROAD]]
    assert teacher.calls == 2


def test_labelling_stops_at_its_deadline_but_keeps_what_is_cached(tmp_path):
    images = [np.full((1, 2, 3), n, np.uint8) for n in range(30)]
    frames = model_labelled(images, Certain(tmp_path, [SKY, ROAD]), Sight(), 0.5)
    counts = [
        len(as_far_as_time_allows(frame_set(frames), frames.labels, deadline).training.images)
        for deadline in (0, np.inf, 0)
    ]
    assert counts == [8, 30, 30]


def announce(truth, classes, before, after):
    validation = Validation([one_frame(truth, classes)])
    validation.announce(
        validation.run(lambda _: np.array(before, np.uint8, ndmin=2), CITYSCAPES),
        validation.run(lambda _: np.array(after, np.uint8, ndmin=2), classes),
    )


def test_a_worse_result_is_called_worse(capsys, caplog):
    announce([ROAD, SKY], CITYSCAPES, [ROAD, SKY], [ROAD, ROAD])
    assert "100.0 before, 25.0 after" in capsys.readouterr().out
    assert "The result is worse" in caplog.text


@pytest.mark.parametrize("answer", [ROAD, CONE.id])
def test_a_new_class_that_was_not_learnt_is_named(answer, caplog):
    announce([ROAD, CONE.id], (*CITYSCAPES, CONE), [ROAD, ROAD], [ROAD, answer])
    assert ("has not learnt cone" in caplog.text) == (answer == ROAD)


def test_one_stray_pixel_does_not_make_a_better_result_worse(capsys, caplog):
    truth = [ROAD] * 50 + [SKY] * 50
    announce(truth, CITYSCAPES, [SKY] * 5 + truth[5:], [TRUCK, *truth[1:]])
    assert "90.5 before, 99.0 after" in capsys.readouterr().out
    assert "worse" not in caplog.text


@pytest.mark.parametrize("is_ruined", [False, True])
def test_the_start_gains_nothing_from_labels_that_are_its_own(is_ruined, capsys, caplog):
    coarse = np.random.default_rng(0).choice([ROAD, SKY, CAR], (10, 10)).astype(np.uint8)
    own = cv2.resize(coarse, (300, 300), interpolation=cv2.INTER_NEAREST)
    truth = own.copy()
    truth[:20] = CONE.id
    announce(truth, (*CITYSCAPES, CONE), own, np.roll(truth, 15 if is_ruined else 1, 1))
    said = capsys.readouterr().out
    assert "IoU of cone 100.0" in said
    assert "cannot show a gain" in said
    assert ("worse" in caplog.text) == is_ruined


def test_the_bundled_teacher_sees_road_and_sky(street, tmp_path):
    try:
        teacher = load_teacher("bundled", CPU, Cache(tmp_path))
    except WeightsError as error:
        pytest.skip(f"needs DINOv2 from the Hugging Face hub: {error}")
    assert_road_and_sky(model_labelled([street[::3, ::3].copy()], teacher, Sight(), 0).labels[0])
