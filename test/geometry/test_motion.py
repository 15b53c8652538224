from types import SimpleNamespace as Fields

import numpy as np
import pytest

from lidar_support import cloud_fields, header, odometry_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.geometry.clouds import coordinates, sweep_of
from rt_seg_ros.geometry.motion import Odometry, Sweep
from rt_seg_ros.geometry.transforms import transformed
from scene_support import pose

START, SPEED, TURN = 1_700_000_000, 15, 0.4  # seconds, m/s, rad/s
MOUNT = pose(1, 0.3, 2, yaw=90)
PROGRESS = np.linspace(0, 1, 50)
WORLD = np.random.default_rng(0).uniform(-40, 40, (3, 50))


def place(seconds):
    """x, y and heading on a circle."""
    heading = TURN * seconds
    return SPEED / TURN * np.sin(heading), SPEED / TURN * (1 - np.cos(heading)), heading


def seen_at(seconds, points):
    x, y, heading = place(seconds)
    return transformed(np.linalg.inv(pose(x, y, yaw=np.degrees(heading)) @ MOUNT), points)


def driven(until=0.5, *, speeds_only=False, odometry=None):
    odometry = odometry or Odometry()
    for seconds in np.arange(-0.5, until, 0.02):
        where = (0, 0, 0) if speeds_only else place(seconds)
        odometry.add(odometry_fields(START + seconds, *where, speed=SPEED, turn=TURN))
    return odometry


def swept(driver, times):
    points = np.hstack([seen_at(0.1 * each, WORLD[:, [n]]) for n, each in enumerate(PROGRESS)])
    points[:, 7], times[7] = 0, 0  # no return, and no time
    cloud = cloud_fields(points.T, driver, times=times)
    cloud.header = header(START + 0.1 if times.min() < 0 else START)
    return cloud


def error_at(seconds, cloud, odometry):
    points, until = coordinates(cloud), round((START + seconds) * 10**9)
    moved = odometry.motion(sweep_of(cloud, points), until, MOUNT).apply(np.eye(4), points)
    assert np.flatnonzero(np.isnan(moved[0])).tolist() == [7]
    return np.nanmax(abs(moved - seen_at(seconds, WORLD)))


@pytest.mark.parametrize(
    ("driver", "times"),
    [
        ("velodyne", 0.1 * PROGRESS),
        ("velodyne", 0.1 * PROGRESS - 0.1),  # stamped at its end
        ("ouster", 1e8 * PROGRESS),
        ("livox", 1e9 * (START + 0.1 * PROGRESS)),
        ("livox", START + 0.1 * PROGRESS),  # as Hesai and RoboSense count
    ],
)
def test_each_point_moves_from_its_own_time_to_the_masks(driver, times):
    assert error_at(0.15, swept(driver, times), driven()) < 0.02


@pytest.mark.parametrize(
    "odometry",
    [driven(speeds_only=True), driven(until=0.05), driven(odometry=driven(until=3))],
    ids=["speeds only", "lagging", "looped"],
)
def test_other_odometry_does_as_well(odometry):
    assert error_at(0.15, swept("ouster", 1e8 * PROGRESS), odometry) < 0.02


@pytest.mark.parametrize("times", [100 * PROGRESS, 5000 + 0.1 * PROGRESS])
def test_times_in_an_unknown_unit_or_clock_are_refused(times):
    cloud = swept("livox", times)
    with pytest.raises(InputError, match=r"its field timestamp runs from .* set deskew to false"):
        sweep_of(cloud, coordinates(cloud))


def test_stale_or_invalid_odometry_is_refused():
    late = (START + 2) * 10**9
    with pytest.raises(InputError, match=r"does not cover the scan at 1700000002\.0"):
        driven().motion(Sweep(late, late), late, MOUNT)
    with pytest.raises(InputError, match="NaN"):
        driven().add(odometry_fields(START + 1, np.nan, 0, 0))


def test_a_cloud_without_times_is_measured_at_its_stamp():
    for driver in ("doubles", "velodyne"):
        cloud = Fields(**vars(cloud_fields(WORLD.T, driver)), header=header(3))
        assert sweep_of(cloud, coordinates(cloud)) == (3 * 10**9, 3 * 10**9, None)


def fed(poses_at, rate=50):
    """`poses_at` gives the messages' fields at each time."""
    odometry = Odometry()
    for seconds in np.arange(-1, 0.2, 1 / rate):
        for message in poses_at(seconds):
            odometry.add(message)
    return odometry


def on_circle(seconds, off=(0, 0, 0), *, late=0, with_speeds=True):
    speeds = {"speed": SPEED, "turn": TURN} if with_speeds else {}
    return odometry_fields(START + seconds - late, *np.add(place(seconds - late), off), **speeds)


FAULTS = {
    "jump": lambda t, **k: [on_circle(t, (0, 1.5 * (t > 0.05), 0), **k)],
    "turn": lambda t, **k: [on_circle(t, (0, 0, 0.3 * (t > 0.05)), **k)],
    "reset": lambda t, **k: [on_circle(t, (200 * (t < 0.05), 0, 0), **k)],
    "two at once": lambda t, **k: [on_circle(t, **k), on_circle(t, (0, 0.5, 0), **k)],
    "two in turn": lambda t, **k: [on_circle(t, **k), on_circle(t + 0.01, (2, 0, 0), **k)],
    "one far behind": lambda t, **k: [on_circle(t, (3, 0, 0), late=0.6, **k), on_circle(t, **k)],
}


@pytest.mark.parametrize("with_speeds", [True, False])
@pytest.mark.parametrize("rate", [10, 50])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_jump_or_a_second_source_is_refused(fault, rate, with_speeds):
    odometry = fed(lambda seconds: FAULTS[fault](seconds, with_speeds=with_speeds), rate)
    with pytest.raises(InputError, match="it was reset, or two sources share its topic"):
        error_at(0.15, swept("ouster", 1e8 * PROGRESS), odometry)


@pytest.mark.parametrize("with_speeds", [True, False])
@pytest.mark.parametrize("rate", [5, 20, 200])
def test_noise_is_no_jump_and_a_jump_is_soon_forgotten(rate, with_speeds):
    rng = np.random.default_rng(0)

    def noisy(seconds):
        off = rng.normal(0, (0.02, 0.02, 0.001)) + np.array([50 * (seconds < -0.9), 0, 0])
        return [on_circle(seconds, off, with_speeds=with_speeds)]

    assert error_at(0.15, swept("ouster", 1e8 * PROGRESS), fed(noisy, rate)) < 0.5
