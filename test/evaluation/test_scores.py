import numpy as np
import pytest

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LABEL_SETS
from rt_seg_ros.evaluation.scores import Confusion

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
