from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from lidar_support import info_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.projection import Projector
from support import shared

MASK = np.random.default_rng(0).integers(0, 255, (360, 640), np.uint8)


def labels_of(points, info):
    return Projector(info, np.eye(4), rectified=False).labels(np.transpose(points), MASK)


@pytest.mark.parametrize(
    ("frame", "size", "in_view"), [("000000", (1224, 370), 20_259), ("000002", (1242, 375), 20_181)]
)
def test_kitti_points_in_view(frame, size, in_view):
    lines = shared(f"data/kitti/calib/{frame}.txt").read_text().strip().splitlines()
    calibration = {line.split(":")[0]: np.array(line.split()[1:], float) for line in lines}
    info = info_fields()
    (info.width, info.height), info.p, info.r = size, calibration["P2"], calibration["R0_rect"]
    scan = np.fromfile(shared(f"data/kitti/velodyne/{frame}.bin"), np.float32).reshape(-1, 4)
    projector = Projector(info, calibration["Tr_velo_to_cam"].reshape(3, 4), rectified=True)
    assert (projector.labels(scan[:, :3].T, np.zeros(size[::-1], np.uint8)) == 0).sum() == in_view


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.004, -0.002, 0.01]),
        ("rational_polynomial", [0.5, -0.1, 0.001, 0.002, 0.01, 0.8, -0.05, 0.02]),
        ("equidistant", [-0.05, 0.02, -0.01, 0.003]),
    ],
)
def test_distortion_is_opencvs(model, d):
    points, info = (
        np.random.default_rng(0).uniform((-9, -5, 10), (9, 5, 20), (5000, 3)),
        info_fields(model, d),
    )
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    still, k = np.zeros(3), np.reshape(info.k, (3, 3))
    u, v = (
        project(points[:, None], still, still, k, np.array(d))[0]
        .reshape(-1, 2)
        .round()
        .astype(int)
        .T
    )
    inside = (u >= 0) & (u < 640) & (v >= 0) & (v < 360)
    assert 0.5 < inside.mean() < 1
    np.testing.assert_array_equal(
        labels_of(points, info), np.where(inside, MASK[v % 360, u % 640], 255)
    )


def test_points_behind_folded_back_or_invalid_get_255():
    folded = (1.75, 0, 1)  # 60 degrees to the side; this model maps it near the centre
    points = [(0, 0, 5), (0, 0, -5), (0, 0, 0), folded, (np.nan, 0, 1), (0, 0, np.inf)]
    assert (
        labels_of(points, info_fields(d=[-0.3, 0, 0, 0, 0])).tolist()
        == [MASK[187, 320]] + [255] * 5
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"k": [0] * 9}, "no calibration"),
        ({"distortion_model": "omni"}, "'omni'"),
        ({"width": 1280}, "the mask is 640x360 but CameraInfo is for 1280x360"),
    ],
)
def test_camera_info_that_would_mislabel_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        labels_of([(0, 0, 1)], SimpleNamespace(**vars(info_fields()) | change))
