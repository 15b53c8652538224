import numpy as np
import pytest

from lidar_support import LAYOUTS, cloud_fields, record_type
from ros_support import (
    cloud_message,
    frame,
)
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.clouds import coordinates
from rt_seg_ros.ros.painter.node import painted_message

POINTS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
POINTS[5] = np.nan


@pytest.mark.parametrize("driver", LAYOUTS)
@pytest.mark.parametrize("shape", [{}, {"height": 3, "row_padding": 5}, {"big_endian": True}])
def test_a_drivers_fields_survive_beside_label_and_rgb(driver, shape):
    cloud = cloud_message(cloud_fields(POINTS, driver, **shape))
    np.testing.assert_array_equal(coordinates(cloud).T, POINTS)

    painted = painted_message(cloud, np.uint8([0, 10, 255] * 4))

    assert (painted.height, painted.fields[:-2]) == (cloud.height, cloud.fields)
    assert len(painted.data) == painted.row_step * painted.height
    np.testing.assert_array_equal(coordinates(painted).T, POINTS)
    records = np.frombuffer(painted.data, record_type(painted))
    assert records["intensity"].tolist() == list(range(12))
    assert records["label"].tolist() == [0, 10, 255] * 4
    assert records["rgb"][:3].astype("<f4").view("<u4").tolist() == [0x804080, 0x4682B4, 0]


def test_empty_clouds_pass_and_short_ones_are_refused():
    empty = cloud_message(cloud_fields(POINTS))
    empty.data = empty.data[:100]
    with pytest.raises(InputError, match="do not fit its 100 bytes"):
        coordinates(empty)
    empty.width = 0
    assert coordinates(empty).shape == (3, 0)
    assert painted_message(empty, np.uint8([])).width == 0


def test_sensor_msgs_py_reads_it():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    painted = painted_message(cloud_message(cloud_fields(POINTS)), np.arange(12, dtype=np.uint8))
    read = point_cloud2.read_points(painted, ["x", "label"])
    np.testing.assert_array_equal([read["x"], read["label"]], [POINTS[:, 0], range(12)])


def test_cv_bridge_reads_our_images(street):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    for pixels in (street[:, :333], street[:, :333, 0]):
        np.testing.assert_array_equal(bridge.imgmsg_to_cv2(frame(pixels)), pixels)


def test_rays_without_a_return_are_no_points():
    cloud = cloud_fields([(0, 0, 0), (0, 0, 0.036), (np.inf, 0, 0), (0.3, 0, 0)])
    assert np.isnan(coordinates(cloud)).all(0).tolist() == [True, True, True, False]


@pytest.mark.parametrize(("name", "color"), [("obstacle", 0xFF6E00), ("puddle", 0)])
def test_254_has_the_obstacles_colour_only_under_that_name(name, color):
    cloud = cloud_message(cloud_fields(POINTS[:1]))
    painted = painted_message(cloud, np.uint8([254]), {254: name})
    assert np.frombuffer(painted.data, record_type(painted))["rgb"].view("<u4")[0] == color
