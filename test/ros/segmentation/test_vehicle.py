"""Two cameras and a lidar through the real nodes, while a camera dies and the model changes."""

import time
from dataclasses import replace

import numpy as np

from lidar_support import cloud_fields, info_fields, record_type
from ros_support import (
    BEST_EFFORT,
    ERROR,
    OK,
    RELIABLE,
    Image,
    PointCloud2,
    cloud_message,
    encoded_frame,
    live,
    node_command,
    pixels,
    running,
)
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights
from support import ROAD, SKY, assert_road_and_sky

FRONT, REAR = (f"segmentation: /{name}/camera/image_raw" for name in ("front", "rear"))
ON_ROAD, IN_SKY, BEHIND = (6, 0, -1.4), (40, 0, 12), (-6, 0, -1.4)
SHIFT = 100  # of the second model's class ids


class Vehicle:
    def __init__(self, peer, street):
        from sensor_msgs.msg import CameraInfo

        self.peer, self.street, publish = peer, street, peer.node.create_publisher
        self.front = publish(Image, "/front/camera/image_raw", RELIABLE)
        self.rear = publish(Image, "/rear/camera/image_raw", BEST_EFFORT)
        self.lidar = publish(PointCloud2, "/front/points", BEST_EFFORT)
        self.infos = publish(CameraInfo, "/front/camera/camera_info", RELIABLE)
        self.info = CameraInfo(**vars(info_fields()))
        self.masks = {name: peer.listen(f"/{name}/segmentation/mask") for name in ("front", "rear")}
        self.clouds = peer.listen("/front/segmentation/points", kind=PointCloud2)
        self.health = peer.watch_health()
        self.sent = {"front": [], "rear": []}

    def tick(self):
        front = encoded_frame(live(self.street), "bayer_rggb16", depth=12, big_endian=True)
        self.infos.publish(self.info)
        self.lidar.publish(cloud_message(cloud_fields([ON_ROAD, IN_SKY, BEHIND]), front.header))
        rear = encoded_frame(live(self.street[::2, ::-2]), "nv12", padding=4)
        for name, camera, image in (("front", self.front, front), ("rear", self.rear, rear)):
            if camera:
                camera.publish(image)
                self.sent[name].append(image.header)

    def drive_until(self, front, rear, labels):
        def reached():
            levels = [self.health[name].get("level") for name in (FRONT, REAR)]
            return levels == [front, rear] and self.clouds and labels_of(self.clouds[-1]) == labels

        self.clouds.clear()
        self.peer.wait_for(reached, self.tick)


def labels_of(cloud):
    return np.frombuffer(cloud.data, record_type(cloud))["label"].tolist()


def test_every_output_and_diagnostic_stays_right(peer, street, weights, tmp_path):
    shifted = tuple(
        replace(each, id=n + SHIFT, name=f"new {each.name}")
        for n, each in enumerate(weights.card.classes)
    )
    second = tmp_path / "second.safetensors"
    save_weights(Weights(weights.network, replace(weights.card, classes=shifted)), second)
    forward = "lidar_to_camera:=0 0 0 0.5 -0.5 0.5 0.5"
    car, seen = Vehicle(peer, street), [ROAD, SKY, 255]
    with (
        running(node_command("cameras:=[front, rear]"), tmp_path) as node,
        running(
            node_command(forward, namespace="/front", executable="lidar_painter"), tmp_path / "p"
        ) as painter,
    ):
        car.drive_until(OK, OK, seen)

        car.front = peer.node.destroy_publisher(car.front) and None
        car.drive_until(ERROR, OK, [255] * 3)
        car.front = peer.node.create_publisher(Image, "/front/camera/image_raw", BEST_EFFORT)
        car.drive_until(OK, OK, seen)

        refusal = peer.set_parameters("/segmentation", car.tick, weights="missing.pth")
        assert not refusal.successful
        assert "missing.pth is not a file" in refusal.reason
        car.drive_until(OK, OK, seen)

        assert peer.set_parameters(
            "/segmentation", car.tick, weights=str(second), input_width=480
        ).successful
        car.drive_until(OK, OK, [ROAD + SHIFT, SKY + SHIFT, 255])
        peer.wait_for(lambda: car.health[REAR]["input_size"] == "480x272", car.tick)
        assert peer.node.count_publishers("/rear/segmentation/classes/new_road/mask") == 1
        assert peer.node.count_publishers("/rear/segmentation/classes/road/mask") == 0

    assert (node.process.returncode, painter.process.returncode) == (0, 0)
    assert node.log.count("Running stdc1") == 2  # one copy of each model for both cameras
    for name, shape in (("front", (360, 640)), ("rear", (180, 320))):
        order = [car.sent[name].index(mask.header) for mask in car.masks[name]]
        assert order == sorted(set(order))
        is_new = [pixels(mask).min() >= SHIFT for mask in car.masks[name]]
        assert is_new == sorted(is_new)
        for mask in car.masks[name]:
            assert pixels(mask).shape == shape
            assert_road_and_sky(pixels(mask) % SHIFT)
    assert (car.health[FRONT]["frames_rejected"], car.health[FRONT]["model"]) == ("0", "stdc1")


def test_a_flooding_camera_does_not_starve_the_other(peer, street, tmp_path):
    car = Vehicle(peer, street)
    flood = encoded_frame(street, "rgb8")
    with running(node_command("cameras:=front,rear"), tmp_path) as node:
        peer.ask(car.rear, encoded_frame(street, "bgr8"), car.masks["rear"])
        for _ in range(5):
            car.masks["front"].clear()
            car.rear.publish(calm := encoded_frame(street, "mono8"))
            deadline = time.monotonic() + 120
            while car.masks["rear"][-1].header != calm.header:
                assert node.process.poll() is None, node.log
                assert time.monotonic() < deadline, "timed out"
                assert len(car.masks["front"]) < 6
                car.front.publish(flood)
                peer.spin(0.002)
