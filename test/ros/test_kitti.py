"""A real frame, its calibration and its scan through the three real nodes."""

from contextlib import ExitStack

import numpy as np

from rig_support import Rig, cells_at, labels_of, range_towards, stamped
from ros_support import PointCloud2, image_message, node_command, running
from scene_support import CAR, ROAD, SIDEWALK, Kitti, as_text

# isort: split
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan

KERB = 1.7  # metres to the left, where the image shows it
TRAILER = 8, -3.1  # the middle of its tail


def test_the_lane_is_free_up_to_the_roadside_and_the_points_agree_with_the_boxes(peer, tmp_path):
    kitti, rig = Kitti("000002"), Rig(peer, "/kitti")
    nodes = {
        "segmentation_node": [],
        "free_space": ["rectified:=true", f"camera_pose:={as_text(kitti.camera_pose())}"],
        "lidar_painter": [
            "rectified:=true",
            "max_wait:=10",  # for a busy machine
            f"lidar_to_camera:={as_text(kitti.to_optical)}",
        ],
    }
    scans, grids = rig.listen("scan", LaserScan), rig.listen("grid", OccupancyGrid)
    clouds = rig.listen("points", PointCloud2)

    def step():
        rig.info(**kitti.info)
        rig.send("camera/image_raw", image_message(kitti.rgb, stamped(rig.now, "optical")))
        if grids and 0 in grids[-1].data:  # the network is up
            rig.cloud(kitti.points)

    with ExitStack() as stack:
        for name, settings in nodes.items():
            command = node_command(*settings, namespace="/kitti", executable=name)
            stack.enter_context(running(command, tmp_path / name))
        labels = labels_of(rig.answer(clouds, step, lambda cloud: ROAD in labels_of(cloud)))
        scan = rig.answer(scans, step, lambda scan: np.isfinite(scan.ranges).any())
        grid = rig.answer(grids, step, lambda grid: 0 in grid.data)

    lane = np.mgrid[7:20:0.1, -1:1:0.1]
    assert (cells_at(grid, *lane) == 0).mean() > 0.95
    assert (cells_at(grid, *np.mgrid[7:20:0.1, 2.6:6:0.1]) != 0).all()

    for x in (8, 10, 12):
        ends_at = range_towards(scan, x, KERB) * KERB / np.hypot(x, KERB)
        assert abs(ends_at - KERB) < 0.5
    assert 7 < range_towards(scan, *TRAILER) < 10.5

    assert (labels[kitti.in_box("Car")] == CAR).mean() > 0.8
    assert np.isin(labels[kitti.in_box("Misc")], [ROAD, SIDEWALK, 255]).mean() < 0.1
    x, y, _ = kitti.points.T
    assert (labels[(x > 7) & (x < 20) & (abs(y) < 1)] == ROAD).mean() > 0.95
