import subprocess

import numpy as np
import pytest
import yaml

from rig_support import LATCHED, Rig, cells_at, range_towards, transforms
from ros_support import ERROR, OK, node_command, running
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.free_space.parameters import FreeSpaceParameters
from scene_support import CAR, OPTICAL, Box, Street, optical
from support import ROOT

# isort: split
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan

POSE = "camera_pose:=1 0 1.4 -0.5 0.5 -0.5 0.5"


@pytest.fixture(scope="module")
def mask():
    return Street(Box(CAR, (15, 19), (1.5, 3.3), (0, 1.5))).mask(optical(1, 0, 1.4))


class FreeSpace(Rig):
    def __init__(self, peer, namespace):
        super().__init__(peer, namespace)
        self.scans, self.grids = self.listen("scan", LaserScan), self.listen("grid", OccupancyGrid)

    def command(self, *parameters):
        return node_command(*parameters, namespace=self.namespace, executable="free_space")

    def is_unknown_because(self, cause, step):
        def is_so():
            status = self.health("free_space")
            return (
                status["level"] == ERROR and cause in status["text"] and self.scans and self.grids
            )

        self.until(is_so, step)
        self.scans.clear()
        self.grids.clear()
        self.until(is_so, step)
        assert np.isnan(self.scans[-1].ranges).all()
        assert set(self.grids[-1].data) == {-1}


def is_known(scan):
    return not np.isnan(scan.ranges).all()


def test_it_publishes_what_it_sees_and_else_unknown(peer, mask, tmp_path):
    rig = FreeSpace(peer, "/free")

    def usual():
        rig.info()
        rig.mask(mask)

    with running(rig.command(POSE), tmp_path) as node:
        rig.is_unknown_because("no CameraInfo", lambda: rig.mask(mask))
        scan = rig.answer(rig.scans, usual, is_known)
        grid = rig.answer(rig.grids, usual, lambda grid: 0 in grid.data)
        rig.until(lambda: rig.health("free_space")["level"] == OK, usual)
        rig.is_unknown_because("no mask on /free/segmentation/mask", lambda: None)
        rig.is_unknown_because("blind", lambda: rig.mask(np.full_like(mask, 255)))
        rig.answer(rig.scans, usual, is_known)

    assert (scan.header.frame_id, grid.header.frame_id) == ("base_link", "base_link")
    assert scan.angle_max == pytest.approx(
        scan.angle_min + (len(scan.ranges) - 1) * scan.angle_increment
    )
    assert (scan.range_min, scan.range_max) == (pytest.approx(5.15, abs=0.05), 30)
    assert range_towards(scan, 30, 0) == np.inf
    for x, y in [(15, 2.4), (10, -4), (10, 4)]:
        assert range_towards(scan, x, y) == pytest.approx(np.hypot(x, y), rel=0.03)
    places = [(10, 0), (20, -2.4), (20, 3.2), (3, 0), (-10, 0), (10, 6)]
    assert [cells_at(grid, x, y) for x, y in places] == [0, 0, -1, -1, -1, -1]
    assert 100 in cells_at(grid, np.linspace(14.6, 15.4, 20), 2.4)
    assert "raytrace_min_range" in node.log
    assert node.process.returncode == 0


def test_the_pose_comes_from_tf_and_the_classes_from_label_info(peer, mask, tmp_path):
    messages, rig = pytest.importorskip("vision_msgs.msg"), FreeSpace(peer, "/tf")
    rig.send("/tf_static", transforms(0, "mast", "optical", (0, 0, 0), OPTICAL), LATCHED)

    def announce(name):
        table = messages.LabelInfo(class_map=[messages.VisionClass(class_id=7, class_name=name)])
        rig.send("segmentation/label_info", table, LATCHED)

    def step(*, moving=True):
        for offset in (-0.1, 0.1) if moving else ():
            mast = transforms(rig.now + offset, "base_link", "mast", (1, 0, 1.4), (0, 0, 0, 1))
            rig.send("/tf", mast)
        peer.spin(0.05)
        rig.info()
        rig.mask(mask + 7)

    with running(rig.command(), tmp_path):
        rig.is_unknown_because("tf does not connect 'optical'", lambda: step(moving=False))
        announce("road")
        scan = rig.answer(rig.scans, step, lambda scan: np.inf in scan.ranges)
        assert range_towards(scan, 15, 2.4) == pytest.approx(15.2, rel=0.03)
        announce("soil")
        rig.is_unknown_because("drivable has 'road'; valid values: soil", step)


def test_an_unknown_class_stops_the_start():
    command = node_command(POSE, "drivable:=raod", executable="free_space")
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "drivable has 'raod'; valid values: road, sidewalk," in ended.stderr


def test_classes_are_names_or_ids():
    settings = FreeSpaceParameters(drivable="road + sidewalk, 40")
    assert settings.drivable_ids({"road": 0, "sidewalk": 1}) == [0, 1, 40]
    for wrong in ("255", "", "-1"):
        with pytest.raises(SettingError, match="valid values"):
            FreeSpaceParameters(drivable=wrong).drivable_ids({"road": 0})
    with pytest.raises(SettingError, match="lower max_range or raise resolution"):
        FreeSpaceParameters(max_range=200.0, resolution=0.01)


def test_the_costmap_neither_marks_open_rays_nor_frees_the_unseen():
    config = yaml.safe_load((ROOT / "config/nav2_costmap.yaml").read_text())
    costmap = config["local_costmap"]["local_costmap"]["ros__parameters"]
    layer, max_range = costmap[costmap["plugins"][0]], FreeSpaceParameters().max_range
    source = layer[layer["observation_sources"]]
    assert source["obstacle_max_range"] < source["raytrace_max_range"] <= max_range
    assert source["raytrace_min_range"] > 0
    assert source["inf_is_valid"] and costmap["track_unknown_space"]
