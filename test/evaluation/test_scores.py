import numpy as np
import pytest

from rt_seg_ros.classes import CAMVID
from rt_seg_ros.evaluation.scores import Confusion


def test_unlabelled_pixels_and_absent_classes_do_not_count():
    confusion = Confusion(CAMVID)
    confusion.add(label=np.uint8([[0, 0, 0, 10, 255]]), mask=np.uint8([[0, 0, 13, 10, 2]]))
    assert confusion.iou == pytest.approx({"road": 200 / 3, "sky": 100, "car": 0})
    assert confusion.miou == pytest.approx(500 / 9)
