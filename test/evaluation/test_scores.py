import numpy as np
import pytest

from rt_seg_ros.core import classes
from rt_seg_ros.core.classes import CITYSCAPES, SegmentClass
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS, LabelSet
from rt_seg_ros.evaluation.common_classes import CommonClasses
from rt_seg_ros.evaluation.scores import Confusion, score
from rt_seg_ros.sources.datasets.dataset import LabelledFrames

TRAIN_IDS, CAMVID = LABEL_SETS["train_ids"], LABEL_SETS["camvid"]


def confusion_of(label, mask):
    confusion = Confusion()
    confusion.add(np.uint8([label]), np.uint8([mask]))
    return confusion


def test_unlabelled_pixels_do_not_count_and_no_prediction_is_a_miss():
    scores = confusion_of([0, 0, 0, 10, 10, 255], [0, 0, 13, 10, 255, 2]).scores(
        TRAIN_IDS, TRAIN_IDS
    )
    assert scores.iou == pytest.approx({"road": 200 / 3, "sky": 50, "car": 0})
    assert scores.miou == pytest.approx(350 / 9)
    assert scores.pixel_accuracy == pytest.approx(60)


def test_finer_classes_are_merged_whichever_side_has_them():
    car, truck, bus, light, camvid_car, camvid_sign = 13, 14, 15, 6, 8, 6
    confusion = confusion_of([camvid_car] * 3 + [camvid_sign], [car, truck, bus, light])
    assert confusion.scores(CAMVID, TRAIN_IDS).iou == {"traffic_sign": 100, "car": 100}
    assert confusion.swapped().scores(TRAIN_IDS, CAMVID).iou == {"traffic_sign": 100, "car": 100}


def test_a_better_fitting_label_set_is_named_but_a_poor_model_is_scored():
    with pytest.raises(InputError, match="use --label-set camvid"):
        confusion_of([0, 3, 3, 1], [10, 0, 0, 2]).check_fit(TRAIN_IDS, TRAIN_IDS, "--label-set")
    poor = confusion_of([0, 3, 3, 1], [5, 5, 5, 5])
    poor.check_fit(TRAIN_IDS, TRAIN_IDS, "--label-set")
    assert poor.scores(TRAIN_IDS, TRAIN_IDS).miou == 0


def test_calling_a_left_out_class_by_a_shared_name_is_still_a_mistake():
    road_or_not = LabelSet.of((CITYSCAPES[0], SegmentClass(1, "other", (0, 0, 0))))
    scores = confusion_of([0, 0, 13, 10], [0, 0, 0, 1]).scores(TRAIN_IDS, road_or_not)
    assert scores.iou == pytest.approx({"road": 200 / 3})


def test_finer_masks_score_on_coarser_labels_and_on_request():
    coarse = LabelledFrames([], [np.uint8([[13, 2]])], classes.CAMVID)
    fine = LabelledFrames([], [np.uint8([[15, 2]])], CITYSCAPES)
    masks = [np.uint8([[14, 3]])]
    assert score(coarse, masks).iou == {"building": 100, "car": 100}
    assert score(fine, masks).miou == 0
    assert score(fine, masks, coarser=classes.CAMVID).iou == {"building": 100, "car": 100}


def test_merges_follow_each_other_and_never_loop():
    def covering(name, *finer):
        return LabelSet.of((SegmentClass(0, name, (0, 0, 0), finer),))

    sets = [covering("car", "bus"), covering("vehicle", "car"), covering("bus", "vehicle")]
    assert len(CommonClasses(sets).shared) == 1
