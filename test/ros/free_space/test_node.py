import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import yaml

from ground_support import look
from lidar_support import info_fields
from rig_support import LATCHED, Rig, cells_at, range_towards, stamped, transforms
from ros_support import ERROR, OK, WARN, frame, live, node_command, running
from rt_seg_ros.core.classes import ROAD_SCENE
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.free_space.parameters import FreeSpaceParameters
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights
from scene_support import CAR, OPTICAL, ROAD, Box, Street, optical, pose
from support import ROOT

# isort: split
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import CameraInfo, LaserScan

POSE = "camera_pose:=1 0 1.4 -0.5 0.5 -0.5 0.5"
FLAT = "slope_tolerance:=0"


@pytest.fixture(scope="module")
def mask():
    return Street(Box(CAR, (15, 19), (1.5, 3.3), (0, 1.5))).mask(optical(1, 0, 1.4))


class FreeSpace(Rig):
    def __init__(self, peer, namespace):
        super().__init__(peer, namespace)
        self.scans, self.grids = self.listen("scan", LaserScan), self.listen("grid", OccupancyGrid)

    def command(self, *parameters):
        return node_command(*parameters, namespace=self.namespace, executable="free_space")

    def says(self, level, cause, step):
        def is_said():
            status = self.health("free_space")
            return status["level"] == level and cause in status["text"]

        self.until(is_said, step)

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

    def on_time():
        rig.now = time.time()
        usual()

    with running(rig.command(POSE, FLAT), tmp_path) as node:
        rig.is_unknown_because("camera_info_topic, or field_of_view", lambda: rig.mask(mask))
        scan = rig.answer(rig.scans, usual, is_known)
        grid = rig.answer(rig.grids, usual, lambda grid: 0 in grid.data)
        rig.says(WARN, "s behind the clock", usual)
        rig.says(OK, "OK", on_time)
        rig.is_unknown_because("above the horizon", lambda: rig.mask(np.full_like(mask, ROAD)))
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
    assert "offers no class table, so its ids are taken as Cityscapes'" in node.log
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

    with running(rig.command(FLAT), tmp_path):
        rig.is_unknown_because("tf does not connect 'optical'", lambda: step(moving=False))
        announce("road")
        scan = rig.answer(rig.scans, step, lambda scan: np.inf in scan.ranges)
        assert range_towards(scan, 15, 2.4) == pytest.approx(15.2, rel=0.03)
        announce("soil")
        rig.is_unknown_because("drivable has 'road'; valid values: soil", step)


def test_a_foreign_table_is_awaited_wherever_it_is_and_a_latched_info_is_read(peer, mask, tmp_path):
    messages, rig = pytest.importorskip("vision_msgs.msg"), FreeSpace(peer, "/foreign")
    names = {0: "background", 1: "Road", 2: "lane marking"}
    table = [messages.VisionClass(class_id=x, class_name=name) for x, name in names.items()]
    tables = peer.node.create_publisher(messages.LabelInfo, "/net/meta/classes", LATCHED)
    rig.send("camera/camera_info", CameraInfo(**vars(info_fields())), LATCHED)

    def step():
        rig.mask(np.uint8(mask == ROAD))

    with running(rig.command(POSE, FLAT), tmp_path) as node:
        rig.is_unknown_because("the class table has not come yet on /net/meta/classes", step)
        tables.publish(messages.LabelInfo(class_map=table))
        scan = rig.answer(rig.scans, step, is_known)
    assert range_towards(scan, 15, 2.4) == pytest.approx(15.2, rel=0.03)
    assert "lane marking. If one lies on the ground, as lane markings do, add it to" in node.log


def test_a_cloud_measures_the_ground_until_it_is_stale(peer, mask, tmp_path):
    """base_link is on an axle, 0.4 m above the ground."""
    rig = FreeSpace(peer, "/cloud")
    poses = "camera_pose:=1 0 1 -0.5 0.5 -0.5 0.5", "cloud_pose:=0 0 1.4 0 0 0 1"
    street = Street(
        Box(254, (10, 10.4), (-0.3, 0.3), (0, 0.4)), Box(CAR, (15, 19), (1.5, 3.3), (0, 1.5))
    )
    now, earlier = (street.scan(lambda _, x=x: pose(x, 0, 1.8), 16, 2)[0] for x in (0, -0.5))

    def step(points=now, later=0):
        rig.info()
        rig.mask(mask, later=later)  # it may come before its cloud
        rig.cloud(points)

    def driving():
        for offset in (-0.1, 0.05, 0.2):
            odometry = Odometry(header=stamped(rig.now + offset), child_frame_id="base_link")
            odometry.pose.pose.position.x = 5 * offset
            rig.send("odom", odometry)
        step(earlier, later=0.1)

    def has_the_box(scan):
        return abs(range_towards(scan, 1, 0) - 10) < 0.15

    with running(rig.command(*poses, "ground_height:=-0.4"), tmp_path):
        rig.says(WARN, "no cloud has come on /cloud/points", lambda: (rig.info(), rig.mask(mask)))
        measured = rig.answer(rig.scans, step, has_the_box)
        rig.says(WARN, "is stale, 1.0 s from the mask", lambda: step(later=1))
        rig.until(lambda: is_known(rig.scans[-1]), lambda: step(later=1))
        alone = rig.scans[-1]
        rig.until(lambda: has_the_box(rig.scans[-1]), driving)
    assert range_towards(measured, 15, 2.4) == pytest.approx(15.2, rel=0.03)
    assert range_towards(alone, 15, 2.4) == pytest.approx(11.2, rel=0.03)
    assert (measured.range_max, alone.range_max) == (30, pytest.approx(18, abs=0.2))


# The real node without vision_msgs. It is unsure of every pixel while the file `fog` exists.
DOUBTING = """
import os, sys
sys.modules["vision_msgs"] = None
from rt_seg_ros.ros.segmentation import health, main
saw = health.Health.saw
health.Health.saw = lambda self, now, share: saw(self, now, float(os.path.exists("fog")))
main.main()
"""


def test_the_segmentation_nodes_classes_and_doubts_follow_its_mask(peer, street, weights, tmp_path):
    """Road and sky swap their ids, so Cityscapes' would find no road at all."""
    swapped = tuple(replace(c, id={0: 10, 10: 0}.get(c.id, c.id)) for c in weights.card.classes)
    save_weights(
        Weights(weights.network, replace(weights.card, classes=swapped)), tmp_path / "w.safetensors"
    )
    real, simulated = FreeSpace(peer, "/real"), FreeSpace(peer, "/sim")
    remap, lens = "segmentation/mask:=/perception/labels", "field_of_view:=64"
    arguments = node_command("weights:=w.safetensors", remap=remap)[1:]

    def moving():
        real.send("/camera/image_raw", frame(live(street)))

    def stuck():
        real.send("/camera/image_raw", frame(street))

    def sees_road(rig):
        return rig.scans and range_towards(rig.scans[-1], 1, 0) > 6

    with (
        running([sys.executable, "-c", DOUBTING, *arguments], tmp_path),
        running([*real.command(POSE, lens), "-r", remap], tmp_path / "real") as node,
        running(
            [*simulated.command(POSE, lens, "use_sim_time:=true"), "-r", remap], tmp_path / "sim"
        ),
    ):
        real.until(lambda: sees_road(real), moving)
        real.is_unknown_because("stuck: the camera has sent the same picture", stuck)
        simulated.says(WARN, "in doubt: stuck", stuck)
        simulated.until(lambda: sees_road(simulated), stuck)
        (tmp_path / "fog").touch()
        simulated.is_unknown_because("the segmentation node is unsure of", moving)
        (tmp_path / "fog").unlink()
        real.until(lambda: sees_road(real), moving)
    assert "Cityscapes" not in node.log


def test_an_unknown_class_stops_the_start():
    command = node_command(POSE, "drivable:=raod", executable="free_space")
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "drivable has 'raod'; valid values: road, sidewalk," in ended.stderr


def test_classes_are_names_or_ids():
    settings = FreeSpaceParameters(drivable="road + lane_marking, 40")
    assert settings.drivable_ids({0: "road", 19: "Lane marking"}) == [0, 19, 40]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"drivable": wrong}, "valid values: road") for wrong in ("255", "", "-1", "sidewlk")),
        ({"max_range": 200.0, "resolution": 0.01}, "lower max_range or raise resolution"),
        *(
            ({"vehicle_box": x}, "x_min x_max")
            for x in ("1 2 3", "2 1 0 1", "a b c d", "0 nan 0 1")
        ),
        ({"clearance": 0.2}, "raise clearance"),
        ({"field_of_view": 1.2}, "5 to 170 degrees"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(SettingError, match=message):
        FreeSpaceParameters(**settings)


def costmap_of(name):
    config = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text())
    return config["local_costmap"]["local_costmap"]["ros__parameters"]


def test_the_costmap_marks_no_open_ray_frees_nothing_unseen_and_leaves_no_unknown_ring():
    costmap, mount = costmap_of("nav2_costmap"), optical(0, 0, 1)
    view, reach = look(Street().mask(mount), mount)
    camera, near = (costmap[x][costmap[x]["observation_sources"]] for x in costmap["plugins"][:2])
    assert camera["obstacle_max_range"] < reach.range_max <= camera["raytrace_max_range"]
    assert view.all_in_view_from < camera["raytrace_min_range"] < near["raytrace_max_range"]
    assert near["clearing"] and near["raytrace_min_range"] == 0
    assert camera["inf_is_valid"] and costmap["track_unknown_space"]


def test_the_semantic_layer_has_a_cost_for_every_class():
    source = costmap_of("nav2_semantic_layer")["semantic_layer"]["camera"]
    listed = [name for kind in source["class_types"] for name in source[kind]["classes"]]
    assert sorted(listed) == sorted(each.name for each in ROAD_SCENE)
