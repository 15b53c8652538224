import signal

import numpy as np
import pytest

from rig_support import LATCHED, Rig, labels_of, stamped, transforms
from ros_support import ERROR, OK, WARN, PointCloud2, node_command, running
from scene_support import OPTICAL, POLE, Box, Street, as_text, optical, pose

LEFT_AND_RIGHT = np.tile(np.uint8([3, 4]).repeat(320), (360, 1))
POINTS = [(9, 1, 0), (9, -1, 0), (-9, 1, 0), (0, 0, 0)]
FORWARD, BACKWARD = (as_text(np.linalg.inv(optical(-0.5, yaw=yaw))) for yaw in (0, 180))


class Painter(Rig):
    def __init__(self, peer, namespace):
        super().__init__(peer, namespace)
        self.painted = self.listen("points", PointCloud2)

    def command(self, *parameters):
        return node_command(*parameters, namespace=self.namespace, executable="lidar_painter")

    def paints(self, wanted, step):
        self.answer(self.painted, step, lambda cloud: labels_of(cloud).tolist() == wanted)

    def says(self, level, cause, step):
        def is_said():
            status = self.health("lidar_painter")
            return status["level"] == level and cause in status["text"]

        self.until(is_said, step)

    def usual(self, later=0, mask=LEFT_AND_RIGHT, **info):
        self.info(**info)
        self.cloud(POINTS)
        self.mask(mask, later=later)


def test_each_fault_is_named_and_passes(peer, tmp_path):
    rig = Painter(peer, "/faults")
    with running(rig.command(f"lidar_to_camera:={FORWARD}", "max_wait:=0.2"), tmp_path) as node:
        rig.says(WARN, "no mask has come on /faults/segmentation/mask", lambda: rig.cloud(POINTS))
        rig.says(ERROR, "no CameraInfo", lambda: (rig.mask(LEFT_AND_RIGHT), rig.cloud(POINTS)))
        rig.paints([3, 4, 255, 255], rig.usual)

        rig.paints([255] * 4, lambda: rig.usual(d=[np.nan] * 5))
        rig.says(ERROR, "CameraInfo holds NaN", lambda: rig.usual(d=[np.nan] * 5))
        shifted = [1024.0, 0.0, 400.0, 0.0, 1024.0, 360.0, 0.0, 0.0, 1.0]
        binned = {"width": 1280, "height": 720, "k": shifted, "binning_x": 2, "binning_y": 2}
        rig.paints([3, 3, 255, 255], lambda: rig.usual(**binned))
        rig.says(WARN, "the masks are too far apart", lambda: rig.usual(later=0.3))
        rig.says(WARN, "shares the lidar's clock", lambda: rig.usual(later=10**6))
        rig.says(
            ERROR, "No camera can see", lambda: rig.usual(mask=np.full_like(LEFT_AND_RIGHT, 255))
        )
        rig.says(OK, "OK", rig.usual)
        rig.says(ERROR, "no cloud for", lambda: None)
    assert "CameraInfo holds NaN" in node.log
    assert node.process.returncode == 0


def test_every_cloud_under_load_is_published_or_counted(peer, tmp_path):
    rig = Painter(peer, "/load")
    with running(rig.command(f"lidar_to_camera:={FORWARD}"), tmp_path) as node:
        rig.paints([3, 4, 255, 255], rig.usual)
        # The latest report may still be of the silence before the first cloud.
        peer.wait_for(lambda: int(rig.health("lidar_painter").get("clouds_published", 0)))
        rig.says(ERROR, "no cloud for", lambda: None)
        before, logged = rig.health("lidar_painter"), len(node.log)
        node.process.send_signal(signal.SIGSTOP)
        for _ in range(30):
            rig.now += 0.2
            rig.usual()
        node.process.send_signal(signal.SIGCONT)

        def more(kind):
            return int(rig.health("lidar_painter")[kind]) - int(before[kind])

        peer.wait_for(lambda: more("clouds_published") + more("clouds_lost") == 30)
        assert more("clouds_lost") > 0
    assert "Clouds on /load/points are lost before they reach the painter" in node.log
    assert "clock" not in node.log[logged:]


def test_two_cameras_paint_one_cloud_and_one_may_fail(peer, tmp_path):
    rig = Painter(peer, "/two")
    poses = f"front.lidar_to_camera:={FORWARD}", f"rear.lidar_to_camera:={BACKWARD}"

    def step(cameras):
        rig.cloud(POINTS)
        for shift, camera in enumerate(cameras):
            rig.info(camera)
            rig.mask(LEFT_AND_RIGHT + 5 * shift, camera)

    with running(rig.command("cameras:=front,rear", *poses), tmp_path):
        rig.paints([3, 4, 9, 255], lambda: step(["front/", "rear/"]))
        rig.paints([3, 4, 255, 255], lambda: step(["front/"]))
        rig.says(WARN, "unlabelled by rear: no mask has come", lambda: step(["front/"]))


def test_odometry_and_tf_keep_labels_on_their_poles_at_15_metres_a_second(peer, tmp_path):
    pytest.importorskip("tf2_msgs")
    from nav_msgs.msg import Odometry

    rig = Painter(peer, "/moving")
    street = Street(
        *(Box(POLE, (x, x + 0.3), (y, y + 0.3), (0, 4)) for x, y in [(12, 3), (14, -4)])
    )
    points, truth, progress = street.scan(lambda done: pose(1.5 * done, z=1.8))
    mask = street.mask(optical(1.5, 0, 1.8))

    def step(*, odometry, jump=0):
        for offset in (-0.1, 0.05, 0.2) if odometry else ():
            message = Odometry(header=stamped(rig.now + offset), child_frame_id="base_link")
            message.pose.pose.position.x = 15 * offset + jump * (offset > 0.1)
            rig.send("odom", message)
        rig.info()
        rig.cloud(points, times=0.1 * progress)
        rig.mask(mask, later=0.1)

    def right(cloud):
        return (labels_of(cloud)[truth == POLE] == POLE).mean()

    mounts = transforms(0, "base_link", "lidar", (0, 0, 1.8), (0, 0, 0, 1))
    mounts.transforms += transforms(0, "base_link", "optical", (0, 0, 1.8), OPTICAL).transforms
    rig.send("/tf_static", mounts, LATCHED)
    with running(rig.command(), tmp_path):
        still = rig.answer(rig.painted, lambda: step(odometry=False), lambda c: 0 in labels_of(c))
        assert right(still) < 0.7
        rig.answer(rig.painted, lambda: step(odometry=True), lambda cloud: right(cloud) > 0.9)
        rig.says(WARN, "the odometry jumped by 40.0 m", lambda: step(odometry=True, jump=40))
        jumped = rig.answer(
            rig.painted, lambda: step(odometry=True, jump=40), lambda c: 0 in labels_of(c)
        )
        np.testing.assert_array_equal(labels_of(jumped), labels_of(still))
        rig.says(WARN, "does not cover the scan", lambda: step(odometry=False))
