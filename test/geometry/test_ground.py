import cv2
import numpy as np
import pytest

from lidar_support import camera, info_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.grid import FREE, OCCUPIED, UNKNOWN, Grid
from rt_seg_ros.geometry.ground import ANGLES, GroundView, Reach, labelled_rows
from rt_seg_ros.geometry.transforms import transformed
from scene_support import BUILDING, CAR, POLE, ROAD, SIDEWALK, Box, Street, optical

AHEAD, WIDE_OPEN = len(ANGLES) // 2, (-99, 99)
FORWARD = optical(0, 0, 1.4)
NEAREST = 1.4 * 512 / (359.5 - 186.7)
GRID = Grid(30, 0.1)
X, Y = np.meshgrid(*[GRID.corner + 0.1 * (np.arange(GRID.side) + 0.5)] * 2)


def look(mask, pose=FORWARD, drivable=(ROAD,), ground=0, **lens):
    view = GroundView(camera(**lens), pose, height=ground, max_range=30, rows=labelled_rows(mask))
    return view, view.reach(mask, drivable)


def roads():
    return np.full((360, 640), ROAD, np.uint8)


@pytest.mark.parametrize(
    ("pose", "lens"),
    [
        (FORWARD, info_fields()),
        (optical(1.5, 0.4, 1.6, pitch=6, roll=3, yaw=-8), info_fields(d=[-0.1, 0.02, 0, 0, 0])),
        (optical(1, 0, 2, pitch=10), info_fields("equidistant", [-0.05, 0.02, 0, 0])),
        (optical(-1, 0, 1.4, yaw=180, roll=180), info_fields()),
    ],
    ids=["plain", "tilted", "fisheye", "rear, upside down"],
)
def test_ranges_are_within_three_percent_out_to_20_metres(pose, lens):
    walls = [Box(BUILDING, (x, x + 1), WIDE_OPEN, (0, 5)) for x in (20, -21)]
    _, reach = look(Street(*walls).mask(pose, lens), pose, **vars(lens))
    with np.errstate(divide="ignore"):
        truth = np.minimum(20 / abs(np.cos(ANGLES)), 4 / abs(np.sin(ANGLES)))
    seen = ~np.isnan(reach.ranges) & (truth > reach.start)
    assert seen.sum() > 180
    np.testing.assert_allclose(reach.ranges[seen], truth[seen], rtol=0.03)


def test_open_ground_is_infinite_from_the_nearest_ground_in_view():
    view, reach = look(Street().mask(FORWARD), drivable=(ROAD, SIDEWALK))
    assert np.isposinf(reach.ranges[view.scanned]).all()
    assert np.isnan(np.delete(reach.ranges, view.scanned)).all()
    half_view = np.arctan(320 / 512)
    np.testing.assert_allclose(ANGLES[view.scanned][[0, -1]], (-half_view, half_view), atol=0.005)
    assert NEAREST <= view.nearest < 1.01 * NEAREST
    assert view.all_in_view_from == pytest.approx(NEAREST / np.cos(half_view), rel=0.01)


def test_the_ground_may_lie_below_the_frame():
    mask = Street().mask(FORWARD)
    _, lowered = look(mask, optical(0, 0, 1.0), ground=-0.4)
    np.testing.assert_allclose(lowered.ranges, look(mask)[1].ranges, rtol=0.006)


def test_the_grid_is_free_up_to_a_closed_boundary_and_unknown_behind_it():
    street = Street(Box(CAR, (12, 16), (-1, 1), (0, 1.5)), Box(POLE, (8, 8.1), (2, 2.1), (0, 3)))
    cells = GRID.cells(look(street.mask(FORWARD))[1])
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
    rng, mask = np.random.default_rng(seed), roads()
    place, (yaw, pitch, roll) = rng.uniform((-2, -1, 0.5), (2, 1, 3)), rng.uniform(-1, 1, 3)
    pose = optical(*place, yaw=180 * yaw, pitch=10 + 15 * pitch, roll=10 * roll)
    for left, top in rng.integers((0, 100), (600, 340), (3, 2)):
        mask[top : top + 40, left : left + 60] = 255
    view, reach = look(mask, pose)

    def seen_share(x, y):
        points = transformed(np.linalg.inv(pose), np.array([x, y, 0 * x]).reshape(3, -1))
        return (mask.take(camera().project(points)[1]) == ROAD).sum() / x.size

    cells = GRID.cells(reach)
    assert OCCUPIED not in cells
    assert seen_share(X[cells == FREE], Y[cells == FREE]) > 0.9995
    assert not np.isfinite(reach.ranges).any()
    cleared = np.exp(1j * ANGLES[np.isposinf(reach.ranges)])
    cleared = cleared[:, None] * np.linspace(view.all_in_view_from, 30, 200)
    assert not cleared.size or seen_share(cleared.real, cleared.imag) > 0.9995


def test_255_ends_a_ray_without_an_obstacle():
    mask = roads()
    mask[240:260, 300:340] = mask[340:, :100] = 255
    view, reach = look(mask)
    assert np.isnan(reach.ranges[[AHEAD, view.scanned.stop - 5]]).all()
    assert reach.end[AHEAD] == pytest.approx(1.4 * 512 / (259.5 - 186.7), rel=0.01)
    assert np.isposinf(reach.ranges[AHEAD - 20])


def test_a_cropped_bonnet_moves_the_nearest_ground_out():
    mask = roads()
    mask[300:] = 255
    view, reach = look(mask)
    assert view.nearest == pytest.approx(1.4 * 512 / (299.5 - 186.7), rel=0.01)
    assert np.isposinf(reach.ranges[AHEAD])


def test_an_obstacle_nearer_than_the_ground_in_view_is_not_dropped():
    view, reach = look(Street(Box(CAR, (2, 6), (-1, 1), (0, 1.5))).mask(FORWARD))
    assert reach.ranges[AHEAD] == view.nearest


def test_an_unknown_reach_is_an_unknown_grid():
    assert (GRID.cells(Reach.unknown()) == UNKNOWN).all()


@pytest.mark.parametrize(
    ("mask", "pose", "cause"),
    [
        (roads() + 255, FORWARD, "the camera is blind"),
        (roads(), optical(0, 0, 0), "is not above the ground"),
        (roads(), optical(0, 0, 1.4, pitch=-90), "sees no ground within 30 m"),
    ],
)
def test_what_shows_no_ground_is_named(mask, pose, cause):
    with pytest.raises(InputError, match=cause):
        look(mask, pose)
