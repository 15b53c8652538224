"""Free space with a cloud, and what holds with and without one."""

import numpy as np
import pytest

from ground_support import AHEAD, FORWARD, GRID, LIMITS, WIDE_OPEN, X, Y, look
from rt_seg_ros.geometry.grid import FREE, OCCUPIED
from rt_seg_ros.geometry.rays import ANGLES
from rt_seg_ros.geometry.transforms import transformed
from scene_support import BUILDING, CAR, ROAD, Box, Street, optical, pose

OBSTACLE, LEVEL = 254, np.eye(4)
LIDARS = {16: 2, 32: 1, 64: 0.42}  # degrees between their rings
OPEN_ROAD = Street(kerbs=WIDE_OPEN).mask(FORWARD)


def cloud_of(street, rings=64, lidar=None, tilt=LEVEL):
    """In the vehicle's frame, which `tilt` maps to the street's; and each point's class."""
    lidar = pose(z=1.8) if lidar is None else lidar
    points, labels, _ = street.scan(lambda _: tilt @ lidar, rings, LIDARS[rings])
    return transformed(lidar, points.T), labels


def range_ahead(*boxes, rings=64, lidar=None, **limits):
    """Where the mask calls everything road."""
    cloud, _ = cloud_of(Street(*boxes), rings, lidar)
    return look(OPEN_ROAD, cloud=cloud, limits=LIMITS._replace(**limits))[1].ranges[AHEAD]


@pytest.mark.parametrize("seed", range(30))
def test_no_cell_is_free_under_a_box_that_the_mask_or_the_cloud_shows(seed):
    rng = np.random.default_rng(seed)
    mount = optical(*rng.uniform((0, -0.5, 1), (2, 0.5, 2)), pitch=rng.uniform(0, 8))
    lidar, rings = pose(*rng.uniform((0, 0, 1.5), (1, 0, 2.1))), rng.choice(list(LIDARS))
    x, bearing, length, width, height = rng.uniform((5, -0.4, 0.3, 0.3, 0.4), (22, 0.4, 4, 2, 2))
    y = bearing * (x - 2)
    box = Box(OBSTACLE, (x, x + length), (y - width / 2, y + width / 2), (0, height))
    street = Street(box, kerbs=WIDE_OPEN)

    def free_cells(degrees, *, in_mask, with_cloud):
        direction, nod = rng.uniform(0, 2 * np.pi), degrees * rng.choice([0, 0.5, 1])
        pitch, roll = (degrees - nod) * np.array([np.cos(direction), np.sin(direction)])
        tilt = pose(pitch=pitch, roll=roll)
        # Without a cloud, some of the tilt is the camera's own.
        turn = pose(roll=0 if with_cloud else nod * rng.choice([-1, 1]))
        mask = (street if in_mask else Street(kerbs=WIDE_OPEN)).mask(tilt @ mount @ turn)
        cloud, labels = cloud_of(street, rings, lidar, tilt) if with_cloud else (None, None)
        cells = GRID.cells(look(mask, mount, cloud=cloud)[1])
        if with_cloud and not in_mask:
            heights = transformed(tilt, cloud)[2, labels == OBSTACLE]
            if (heights > 0.26).sum() < 0.8 * width / np.hypot(x, y) / np.radians(0.2):
                return  # it lies between two rings
        x_free, y_free = X[cells == FREE], Y[cells == FREE]
        up = -(tilt[2, 0] * x_free + tilt[2, 1] * y_free) / tilt[2, 2]
        along, across, _ = transformed(tilt, np.array([x_free, y_free, up]))
        assert not ((along > x) & (along < x + length) & (abs(across - y) < width / 2)).any()
        assert len(along) > 500

    free_cells(2, in_mask=True, with_cloud=False)
    free_cells(rng.uniform(0, 5), in_mask=True, with_cloud=True)
    free_cells(rng.uniform(0, 5), in_mask=False, with_cloud=True)


@pytest.mark.parametrize("rings", LIDARS)
@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (4, 0), (-3, 2)])
def test_ranges_are_true_on_a_slope_and_the_mask_still_ends_them_at_a_kerb(rings, pitch, roll):
    street, tilt = Street(Box(CAR, (15, 19), (-1, 1), (0, 1.5))), pose(pitch=pitch, roll=roll)
    _, reach = look(street.mask(tilt @ FORWARD), cloud=cloud_of(street, rings, tilt=tilt)[0])
    assert reach.ranges[AHEAD] == pytest.approx(15, rel=0.03)
    kerbs = AHEAD + np.array([-100, -70, 70, 100])
    np.testing.assert_allclose(reach.ranges[kerbs], 4 / abs(np.sin(ANGLES[kerbs])), rtol=0.04)


@pytest.mark.parametrize("rings", LIDARS)
@pytest.mark.parametrize("hill", [(10, 0.15), (7, 0.08), (12, -0.05)])
def test_a_hill_is_no_obstacle(rings, hill):
    street = Street(kerbs=WIDE_OPEN, hill=hill)
    view, reach = look(street.mask(FORWARD), cloud=cloud_of(street, rings)[0])
    assert np.isposinf(reach.ranges[view.scanned]).all()
    assert reach.range_max > 25


@pytest.mark.parametrize("width", [0.4, 30])
@pytest.mark.parametrize("height", [1.2, 1.5, 1.73, 1.8, 2, 2.2])
def test_16_rings_find_a_box_of_40_cm_at_10_metres(height, width):
    box = Box(OBSTACLE, (10, 10.4), (-width / 2, width / 2), (0, 0.4))
    assert range_ahead(box, rings=16, lidar=pose(z=height)) == pytest.approx(10, abs=0.4)


def test_what_is_low_or_high_or_the_vehicles_own_ends_no_ray():
    def across(x, *z):
        return Box(BUILDING, (x, x + 0.5), (-9, 9), z)

    assert range_ahead(across(10, 0, 0.2)) == np.inf
    assert range_ahead(across(10, 0, 0.2), obstacle_height=0.15) == pytest.approx(10, abs=0.1)
    assert range_ahead(across(10, 0, 0.4), obstacle_height=0.5) == np.inf
    assert range_ahead(across(15, 2.2, 2.5)) == pytest.approx(15, abs=0.1)
    assert range_ahead(across(15, 2.2, 2.5), clearance=2) == np.inf
    bonnet = Box(CAR, (1, 2.5), (-0.9, 0.9), (0, 1))
    assert range_ahead(bonnet) < 2.5
    assert range_ahead(bonnet, vehicle_box=(-1, 2.6, -1, 1)) == np.inf


def test_an_obstacle_before_the_ground_in_view_is_within_the_scans_limits():
    cloud, _ = cloud_of(Street(Box(OBSTACLE, (3, 3.3), (-0.2, 0.2), (0, 0.6))))
    _, reach = look(OPEN_ROAD, cloud=cloud)
    assert reach.range_min <= reach.ranges[AHEAD] == pytest.approx(3, abs=0.1)
    assert FREE not in GRID.cells(reach)[300]


def test_reflections_under_the_road_and_lost_rays_make_no_obstacle():
    cloud, _ = cloud_of(Street())
    cloud[2, ::97] -= np.random.default_rng(0).uniform(0.5, 3, cloud[2, ::97].shape)
    cloud[:, ::11] = np.nan
    assert OCCUPIED not in GRID.cells(look(OPEN_ROAD, cloud=cloud)[1])


@pytest.mark.parametrize("kept", ["the box", "nothing in view"])
def test_where_the_cloud_shows_no_ground_the_cameras_rule_holds(kept):
    street = Street(Box(OBSTACLE, (8, 9), (-0.5, 0.5), (0, 0.5)))
    cloud, labels = cloud_of(street)
    cloud = cloud[:, labels == OBSTACLE] * (1 if kept == "the box" else -1)
    mask = np.where(Street().mask(FORWARD) == ROAD, ROAD, BUILDING).astype(np.uint8)
    alone, reach = look(mask)[1], look(mask, cloud=cloud)[1]
    beside = abs(ANGLES) > 0.1
    np.testing.assert_array_equal(reach.ranges[beside], alone.ranges[beside])
    assert reach.ranges[AHEAD] == pytest.approx(8 if kept == "the box" else np.inf, abs=0.1)
