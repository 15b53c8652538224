"""Real frames, their calibration and their scans through the three real nodes."""

from contextlib import ExitStack

import numpy as np
import pytest

from rig_support import Rig, cells_at, labels_of, range_towards, stamped
from ros_support import PointCloud2, image_message, live, node_command, running
from scene_support import CAR, ROAD, SIDEWALK, Kitti, as_text

# isort: split
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan

TRAILER = 8, -3.1  # the middle of its tail, in 000002


@pytest.mark.parametrize("name", ["000000", "000002"])
def test_little_that_stands_is_on_free_cells_and_next_to_nothing_with_the_scan(
    name, peer, tmp_path
):
    kitti, rig = Kitti(name), Rig(peer, f"/kitti_{name}")
    nodes = {
        "segmentation_node": [],
        "free_space": [
            "rectified:=true",
            "drivable:=road,sidewalk",
            f"camera_pose:={as_text(kitti.camera_pose())}",
            "cloud_pose:=0 0 1.73 0 0 0 1",
        ],
        "lidar_painter": [
            "rectified:=true",
            "max_wait:=10",  # for a busy machine
            f"lidar_to_camera:={as_text(kitti.to_optical)}",
        ],
    }
    scans, grids = rig.listen("scan", LaserScan), rig.listen("grid", OccupancyGrid)
    clouds = rig.listen("points", PointCloud2)

    def camera():
        rig.info(**kitti.info)
        rig.send("camera/image_raw", image_message(live(kitti.rgb), stamped(rig.now, "optical")))

    def both():
        rig.cloud(kitti.points)
        camera()

    with ExitStack() as stack:
        for node, settings in nodes.items():
            command = node_command(*settings, namespace=rig.namespace, executable=node)
            stack.enter_context(running(command, tmp_path / node))
        alone = rig.answer(grids, camera, lambda grid: 0 in grid.data)
        scan = rig.answer(scans, both, lambda scan: scan.range_min < 3)  # only a lidar sees so near
        stamp = scan.header.stamp
        peer.wait_for(lambda: any(grid.header.stamp == stamp for grid in grids))
        labels = labels_of(rig.answer(clouds, both, lambda cloud: labels_of(cloud).min() < 255))
    measured = next(grid for grid in grids if grid.header.stamp == stamp)

    for grid, allowed in ((alone, 0.08), (measured, 0.005)):
        assert (cells_at(grid, *kitti.standing()) == 0).mean() <= allowed
        assert grid.data.count(0) * grid.info.resolution**2 >= 40
    if name == "000000":
        x, y, _ = kitti.points[kitti.in_box("Pedestrian")].T
        assert (cells_at(measured, x, y) != 0).all()
        assert range_towards(scan, x.mean(), y.mean()) < np.hypot(x, y).mean()
    else:
        assert (cells_at(measured, *np.mgrid[7:20:0.1, -1:0.8:0.1]) == 0).mean() > 0.95
        assert 7 < range_towards(scan, *TRAILER) < 9
        assert (labels[kitti.in_box("Car")] == CAR).mean() > 0.8
        assert np.isin(labels[kitti.in_box("Misc")], [ROAD, SIDEWALK, 255]).mean() < 0.1
        x, y, _ = kitti.points.T
        assert (labels[(x > 7) & (x < 20) & (abs(y) < 1)] == ROAD).mean() > 0.95
