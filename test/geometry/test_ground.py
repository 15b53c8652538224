import cv2
import numpy as np
import pytest

from ground_support import AHEAD, FORWARD, GRID, WIDE_OPEN, X, Y, look
from lidar_support import camera, info_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN
from rt_seg_ros.geometry.rays import ANGLES, Reach
from rt_seg_ros.geometry.transforms import transformed
from scene_support import BUILDING, CAR, POLE, ROAD, SIDEWALK, SKY, Box, Street, optical, pose

NEAREST = 1.4 * 512 / (359.5 - 186.7)
TWO_DEGREES = np.tan(np.radians(2))


def roads(camera_pose=FORWARD):
    return Street(kerbs=WIDE_OPEN).mask(camera_pose)


def flat(mask, camera_pose=FORWARD, **more):
    return look(mask, camera_pose, slope_tolerance=0, **more)


@pytest.mark.parametrize(
    ("mount", "lens"),
    [
        (FORWARD, info_fields()),
        (optical(1.5, 0.4, 1.6, pitch=6, roll=3, yaw=-8), info_fields(d=[-0.1, 0.02, 0, 0, 0])),
        (optical(1, 0, 2, pitch=10), info_fields("equidistant", [-0.05, 0.02, 0, 0])),
        (optical(-1, 0, 1.4, yaw=180, roll=180), info_fields()),
    ],
    ids=["plain", "tilted", "fisheye", "rear, upside down"],
)
def test_ranges_are_within_three_percent_out_to_20_metres(mount, lens):
    walls = [Box(BUILDING, (x, x + 1), WIDE_OPEN, (0, 5)) for x in (20, -21)]
    _, reach = flat(Street(*walls).mask(mount, lens), mount, **vars(lens))
    with np.errstate(divide="ignore"):
        truth = np.minimum(20 / abs(np.cos(ANGLES)), 4 / abs(np.sin(ANGLES)))
    seen = ~np.isnan(reach.ranges) & (truth > reach.start)
    assert seen.sum() > 180
    np.testing.assert_allclose(reach.ranges[seen], truth[seen], rtol=0.03)


def test_open_ground_is_infinite_from_the_nearest_ground_in_view():
    view, reach = flat(Street().mask(FORWARD), drivable=(ROAD, SIDEWALK))
    assert np.isposinf(reach.ranges[view.scanned]).all()
    assert np.isnan(np.delete(reach.ranges, view.scanned)).all()
    half_view = np.arctan(320 / 512)
    np.testing.assert_allclose(ANGLES[view.scanned][[0, -1]], (-half_view, half_view), atol=0.005)
    assert NEAREST <= view.range_min < 1.01 * NEAREST
    assert view.all_in_view_from == pytest.approx(NEAREST / np.cos(half_view), rel=0.01)


def test_the_grid_is_free_up_to_a_closed_boundary_and_unknown_behind_it():
    street = Street(Box(CAR, (12, 16), (-1, 1), (0, 1.5)), Box(POLE, (8, 8.1), (2, 2.1), (0, 3)))
    cells = GRID.cells(flat(street.mask(FORWARD))[1])
    in_view = (X > NEAREST + 0.2) & (abs(Y) < 0.6 * X)
    assert (cells[in_view & (X < 11.6) & (Y > -3.8) & (Y < 0.2 * X)] == FREE).all()
    assert (cells[(abs(X - 12) < 0.3) & (abs(Y) < 0.9)] == OCCUPIED).sum() >= 18
    assert (cells[np.hypot(X - 8, Y - 2.05) < 0.2] == OCCUPIED).any()
    assert (cells[(X > 12.3) & (abs(Y) < X / 12.5)] == UNKNOWN).all()
    assert (cells[(X < NEAREST - 0.1) | (abs(Y) > 4.2)] == UNKNOWN).all()
    on_an_edge = (abs(abs(Y) - 4) < 0.2) | (abs(X - 12) < 0.3) | (abs(X - 8) < 0.2)
    assert on_an_edge[cells == OCCUPIED].all()
    _, regions = cv2.connectedComponents(np.uint8((cells != OCCUPIED) & (X > 7) & (X < 29)))
    beyond_the_kerb = regions[(X > 7) & (X < 29) & (Y < -4.3)]
    assert not np.isin(regions[cells == FREE], beyond_the_kerb).any()


@pytest.mark.parametrize("seed", range(12))
def test_nothing_unseen_is_ever_free(seed):
    rng = np.random.default_rng(seed)
    place, (yaw, pitch, roll) = rng.uniform((-2, -1, 0.5), (2, 1, 3)), rng.uniform(-1, 1, 3)
    mount = optical(*place, yaw=180 * yaw, pitch=10 + 15 * pitch, roll=10 * roll)
    mask = roads(mount)
    for left, top in rng.integers((0, 100), (600, 340), (3, 2)):
        mask[top : top + 40, left : left + 60] = 255
    view, reach = look(mask, mount, slope_tolerance=2 * (seed % 2))

    def seen_share(x, y, heights=(0,)):
        is_seen = np.zeros(x.size, bool)
        for z in heights:
            points = transformed(np.linalg.inv(mount), np.array([x, y, z + 0 * x]).reshape(3, -1))
            in_view, pixels = camera().project(points)
            is_seen[in_view] |= mask.take(pixels) == ROAD
        return is_seen.mean()

    cells = GRID.cells(reach)
    assert OCCUPIED not in cells
    heights = np.linspace(0, 0.25, 6) if seed % 2 else (0,)  # the ground may rise into view
    assert seen_share(X[cells == FREE], Y[cells == FREE], heights) > 0.9995
    assert not np.isfinite(reach.ranges).any()
    cleared = np.exp(1j * ANGLES[np.isposinf(reach.ranges)])
    cleared = cleared[:, None] * np.linspace(view.all_in_view_from, reach.range_max, 200)
    assert not cleared.size or seen_share(cleared.real, cleared.imag) > 0.9995


def test_255_ends_a_ray_without_an_obstacle():
    mask = roads()
    mask[240:260, 300:340] = mask[340:, :100] = 255
    view, reach = flat(mask)
    assert np.isnan(reach.ranges[[AHEAD, view.scanned.stop - 5]]).all()
    assert 0.98 < reach.end[AHEAD] / (1.4 * 512 / (259.5 - 186.7)) < 1
    assert np.isposinf(reach.ranges[AHEAD - 20])


def test_a_cropped_bonnet_moves_the_nearest_ground_out():
    mask = roads()
    mask[300:] = 255
    view, reach = flat(mask)
    assert view.range_min == pytest.approx(1.4 * 512 / (299.5 - 186.7), rel=0.01)
    assert np.isposinf(reach.ranges[AHEAD])


@pytest.mark.parametrize("slope_tolerance", [0, 2])
def test_an_obstacle_nearer_than_the_ground_in_view_is_not_dropped(slope_tolerance):
    mask = Street(Box(CAR, (2, 6), (-1, 1), (0, 1.5))).mask(FORWARD)
    _, reach = look(mask, slope_tolerance=slope_tolerance)
    assert reach.ranges[AHEAD] == reach.range_min == np.nanmin(reach.ranges)


def test_the_scan_has_the_nearest_that_a_boundary_can_be_and_the_grid_its_likeliest_place():
    _, reach = look(Street(Box(CAR, (15, 19), (-1, 1), (0, 1.5))).mask(FORWARD))
    nearest = 15 / (1 + 15 * TWO_DEGREES / 1.4)
    assert reach.ranges[AHEAD] == pytest.approx(nearest, rel=0.015)
    x, lane = X[300], GRID.cells(reach)[300]
    assert (lane[(x > NEAREST + 0.1) & (x < nearest - 0.3)] == FREE).all()
    assert (lane[(x > nearest) & (x < 14.7)] == UNKNOWN).all()
    assert OCCUPIED in lane[abs(x - 15) < 0.3]


@pytest.mark.parametrize("height", [0.2, 0.5, 1.4, 3])
@pytest.mark.parametrize("pitch", [-2, 0, 2])
def test_open_ground_is_infinite_as_far_as_the_height_proves_on_any_slope_allowed(height, pitch):
    mount = optical(0, 0, height)
    view, reach = look(roads(pose(pitch=pitch) @ mount), mount, drivable=(ROAD, SIDEWALK))
    assert np.isposinf(reach.ranges[view.scanned]).all()
    assert reach.range_max == pytest.approx(min(0.45 * height / TWO_DEGREES, 30), rel=0.02)
    assert OCCUPIED not in GRID.cells(reach)


@pytest.mark.parametrize("pitch", [-5, 0, 10])
@pytest.mark.parametrize("share", [1, 0.6])
def test_road_all_over_the_sky_cannot_be_true(pitch, share):
    patches = np.random.default_rng(0).random((18, 32)) < share
    mask = np.where(patches.repeat(20, 0).repeat(20, 1), ROAD, BUILDING).astype(np.uint8)
    with pytest.raises(InputError, match="of the view above the horizon drivable"):
        look(mask, optical(0, 0, 1.4, pitch=pitch))


@pytest.mark.parametrize("gradient", [0.05, 0.15, 0.25])
def test_a_hill_can(gradient):
    mask = Street(kerbs=WIDE_OPEN, hill=(6, gradient)).mask(FORWARD)
    assert mask[170, 320] == ROAD and mask[0, 320] == SKY
    assert FREE in GRID.cells(look(mask)[1])


def test_a_camera_that_looks_straight_down_frees_the_ground_below_it():
    mount = optical(2, 0, 3, pitch=90)
    cells = GRID.cells(look(roads(mount), mount)[1])
    assert (cells[(abs(X - 2) < 0.7) & (abs(Y) < 0.7)] == FREE).all()
    assert (cells[abs(X - 2) > 1.15] == UNKNOWN).all()


def test_an_unknown_reach_is_an_unknown_grid():
    assert (GRID.cells(Reach.unknown(0, 30)) == UNKNOWN).all()


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        (optical(0, 0, 0), "is not above the ground"),
        (optical(0, 0, 1.4, pitch=-90), "sees no ground"),
        (optical(0, 0, 20), "sees no ground within 30 m"),
        (optical(0, 0, 1, pitch=-15), "can prove the ground to 12.9 m, and sees none so near"),
    ],
)
def test_what_shows_no_ground_is_named(mount, cause):
    with pytest.raises(InputError, match=cause):
        look(roads(), mount)
