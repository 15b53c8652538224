import numpy as np
import pytest

from lidar_support import camera
from rt_seg_ros.geometry.painting import labels_from
from scene_support import BUILDING, CAR, PERSON, Box, Kitti, Street, optical, pose

LIDAR = pose(z=2.1)


def car(x, y=0, floor=0):
    return Box(CAR, (x, x + 4.5), (y - 0.9, y + 0.9), (floor, 1.45))


def wall(x):
    return Box(BUILDING, (x, x + 1), (-30, 30), (0, 8))


@pytest.mark.parametrize(
    ("boxes", "camera_pose"),
    [
        ([car(8)], optical(1, 0, 1.2)),
        ([car(10, floor=0.25), wall(25)], optical(1, 0, 1.3)),
        ([car(8, 2.5), wall(40)], optical(1, 0.5, 1.3, yaw=10)),
        ([car(x, 3) for x in (7, 13, 19, 25)], optical(1, 0, 1.3)),
        ([Box(PERSON, (7, 7.3), (0, 0.5), (0, 1.8)), wall(10)], optical(1, 0.4, 1.3, roll=90)),
    ],
    ids=["road behind", "wall behind", "to the side", "parked row", "person, camera on its side"],
)
def test_what_an_object_hides_gets_255_and_its_own_points_keep_their_label(boxes, camera_pose):
    street, label = Street(*boxes), boxes[0].label
    mask, to_optical = street.mask(camera_pose), np.linalg.inv(camera_pose) @ LIDAR
    for rings, spacing in ((64, 0.42), (32, 1.33), (16, 2)):
        points, truth, _ = street.scan(lambda _: LIDAR, rings, spacing)
        plain, labels = (
            labels_from(camera(), mask, points.T, to_optical, occlusion=on) for on in (False, True)
        )
        behind = (plain == label) & (truth != label)
        assert behind.sum() > 40
        assert (labels[behind] == 255).mean() > 0.9
        assert (labels[(truth == label) & (plain == label)] == label).mean() > 0.95
        assert (labels == truth)[(plain == truth) & (truth != label)].mean() > 0.97


def test_a_road_does_not_hide_itself():
    street, camera_pose = Street(), optical(1.5, 0, 0.5, pitch=5)
    points, _, _ = street.scan(lambda _: LIDAR)
    given = camera(), street.mask(camera_pose), points.T, np.linalg.inv(camera_pose) @ LIDAR
    np.testing.assert_array_equal(labels_from(*given), labels_from(*given, occlusion=False))


@pytest.mark.parametrize("frame", ["000000", "000002"])
def test_scattered_points_hide_nothing(frame):
    kitti = Kitti(frame)
    lens, mask = camera(rectified=True, **kitti.info), np.full_like(kitti.rgb[..., 0], CAR)
    given = lens, mask, kitti.points[::20].T, kitti.to_optical
    np.testing.assert_array_equal(labels_from(*given), labels_from(*given, occlusion=False))


def test_the_class_table_says_which_ids_are_objects():
    street, camera_pose = Street(car(8)), optical(1, 0, 1.2)
    points, truth, _ = street.scan(lambda _: LIDAR)
    mask = street.mask(camera_pose)

    def own_points_kept(number, names):
        renamed = np.where(mask == CAR, np.uint8(number), mask)
        to_optical = np.linalg.inv(camera_pose) @ LIDAR
        labels = labels_from(camera(), renamed, points.T, to_optical, names=names)
        return (labels[truth == CAR] == number).sum()

    assert own_points_kept(254, {254: "car"}) == own_points_kept(CAR, {CAR: "car"})
    assert own_points_kept(CAR, {CAR: "hedge"}) < own_points_kept(CAR, {CAR: "car"})
