import cv2
import numpy as np
import pytest

from lidar_support import camera, info, info_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.calibration import CalibrationHistory
from rt_seg_ros.geometry.painting import labels_from
from scene_support import Kitti

MASK = np.random.default_rng(0).integers(0, 255, (360, 640), np.uint8)
POINTS = np.random.default_rng(0).uniform((-9, -5, 10), (9, 5, 20), (5000, 3))
K = np.reshape(info_fields().k, (3, 3))


def labels_of(points, mask=MASK, **changes):
    lens = camera(mask.shape[::-1], **changes)
    return labels_from(lens, mask, np.array(points, float).T, np.eye(4))


@pytest.mark.parametrize(("frame", "in_view"), [("000000", 20_259), ("000002", 20_181)])
def test_kitti_points_in_view(frame, in_view):
    kitti = Kitti(frame)
    lens, mask = camera(rectified=True, **kitti.info), np.zeros_like(kitti.rgb[..., 0])
    labels = labels_from(lens, mask, kitti.points.T, kitti.to_optical, occlusion=False)
    assert (labels == 0).sum() == in_view


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.004, -0.002, 0.01]),
        ("rational_polynomial", [0.5, -0.1, 0.001, 0.002, 0.01, 0.8, -0.05, 0.02]),
        ("equidistant", [-0.05, 0.02, -0.01, 0.003]),
        ("equidistant", [0.0] * 4),
    ],
)
def test_distortion_is_opencvs(model, d):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels, _ = project(POINTS[:, None], np.zeros(3), np.zeros(3), K, np.array(d))
    u, v = pixels.reshape(-1, 2).round().astype(int).T
    inside = (u >= 0) & (u < 640) & (v >= 0) & (v < 360)
    assert 0.5 < inside.mean() < 1
    np.testing.assert_array_equal(
        labels_of(POINTS, distortion_model=model, d=d),
        np.where(inside, MASK[v % 360, u % 640], 255),
    )


def test_points_behind_folded_back_or_invalid_get_255():
    folded = (1.75, 0, 1)  # 60 degrees to the side; this model maps it near the centre
    points = [(0, 0, 5), (0, 0, -5), (0, 0, 0), folded, (np.nan, 0, 1), (0, 0, np.inf)]
    assert labels_of(points, d=[-0.3, 0, 0, 0, 0]).tolist() == [MASK[187, 320]] + [255] * 5


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize(("across", "down"), [(1, 1), (2, 2), (4, 1)])
@pytest.mark.parametrize(("left", "top"), [(0, 0), (64, 200)])
def test_binning_and_a_region_give_the_labels_of_the_plain_image(
    rectified, across, down, left, top
):
    def lens(k):
        return {"rectified": rectified, "k": k.ravel(), "p": np.c_[k, k @ (0.1, 0, 0)].ravel()}

    width, height = 640 * across, 360 * down
    sensor = {"width": width + 2 * left, "height": height + top, "d": [-0.2, 0.05, 0, 0, 0]}
    sensor |= {"binning_x": across, "binning_y": down}
    sensor["roi"] = (left, top, width, height) if left else (0, 0, 0, 0)
    np.testing.assert_array_equal(
        labels_of(POINTS, **sensor, **lens([[across, 0, left], [0, down, top], [0, 0, 1]] @ K)),
        labels_of(POINTS, d=sensor["d"], **lens(K)),
    )


def test_a_calibration_of_the_binned_image_is_not_binned_again():
    np.testing.assert_array_equal(labels_of(POINTS, binning_x=2, binning_y=2), labels_of(POINTS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"k": [0] * 9}, "no calibration"),
        ({"k": K.T.ravel()}, "no calibration"),
        ({"rectified": True}, "no calibration"),
        ({"k": [512, 0, np.nan, 0, 512, 180, 0, 0, 1]}, "NaN"),
        ({"d": [np.nan] * 5}, "NaN"),
        ({"rectified": True, "p": np.eye(3, 4).ravel(), "r": [np.inf] * 9}, "infinity"),
        ({"distortion_model": "omni"}, "'omni'"),
        ({"width": 1280}, "the mask is 640x360 but CameraInfo is for 1280x360;"),
        ({"width": 1920, "binning_x": 2}, "is for 960x360 after binning"),
        ({"roi": (100, 0, 640, 360)}, "region of interest, 640x360 at 100, 0, leaves"),
    ],
)
def test_camera_info_that_would_mislabel_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        labels_of([(0, 0, 1)], **change)


@pytest.mark.parametrize(
    ("infos", "mask_at", "wanted"),
    [
        ("10a 10.1a 10.2b", 10.1, "a"),
        ("10a 10.1a 10.2b", 10.2, "b"),
        ("10a 10.1b", 9.9, "a"),
        ("0a 0b", 10, "b"),  # no stamps
        ("900a 901b", 10, "b"),  # another clock
        ("10a 11b 10a", 11.5, "a"),  # a loop
    ],
)
def test_a_mask_gets_the_calibration_of_its_own_frame(infos, mask_at, wanted):
    history = CalibrationHistory()
    assert history.at(0) is None
    for each in infos.split():
        history.add(info(float(each[:-1]), frame=each[-1]))
    assert history.at(round(mask_at * 10**9)).frame == wanted
