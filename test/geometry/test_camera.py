import cv2
import numpy as np
import pytest

from lidar_support import camera, info, info_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.geometry.calibration import Calibration, CalibrationHistory
from rt_seg_ros.geometry.camera import Camera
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


@pytest.mark.parametrize("gap", [1e-6, 1e-4, -1e-3, 5e-3])
@pytest.mark.parametrize("ring", [0.05, 0.3])
def test_a_pole_in_the_picture_costs_no_part_of_the_view(ring, gap):
    """Numerator and denominator nearly share a root, at that squared radius."""
    above = np.convolve([1, -0.9, 4.0], [1, -1 / (ring * (1 + gap))])
    below = np.convolve([1, -1.0, 4.2], [1, -1 / ring])
    d = [*above[1:3], 0, 0, above[3], *below[1:]]
    points = POINTS[(abs(POINTS[:, :2] / POINTS[:, 2:]) < (0.54, 0.29)).all(1)]
    seen, places = camera(distortion_model="rational_polynomial", d=d).project(points.T)
    assert len(seen) == len(points)
    opencvs = cv2.projectPoints(points, np.zeros(3), np.zeros(3), K, np.array(d))[0][:, 0]
    is_off_the_ring = abs(((points[:, :2] / points[:, 2:]) ** 2).sum(1) / ring - 1) > 0.35
    assert abs(np.c_[places % 640, places // 640] - opencvs)[is_off_the_ring].max() < 0.51


def test_fisheye_is_another_name_for_equidistant():
    d = [-0.05, 0.02, -0.01, 0.003]
    np.testing.assert_array_equal(
        *(labels_of(POINTS, distortion_model=name, d=d) for name in ("fisheye", "equidistant"))
    )


@pytest.mark.parametrize("rectified", [False, True])
def test_a_field_of_view_reaches_from_edge_to_edge(rectified):
    lens = Camera(Calibration.ideal(Size(640, 360), 90), Size(640, 360), rectified)
    seen, places = lens.project(np.array([[-1.001, -0.999, 0.999, 1.001], [0.001] * 4, [1] * 4]))
    assert (seen.tolist(), places.tolist()) == ([1, 2], [180 * 640, 180 * 640 + 639])
