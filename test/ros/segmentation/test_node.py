import signal
import subprocess
from array import array
from pathlib import Path

import cv2
import numpy as np
import pytest

from ros_support import BEST_EFFORT, RELIABLE, Image, frame, node_command, pixels, running
from rt_seg_ros.core.classes import SegmentClass
from support import ROAD, assert_road_and_sky


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with running(node_command("use_sim_time:=true"), tmp_path_factory.mktemp("node")) as node:
        yield node


def camera_of(peer, qos=RELIABLE):
    return peer.node.create_publisher(Image, "/camera/image_raw", qos)


def test_every_output_is_right_and_carries_the_header(node, peer, street, segmenter):
    topics = ["mask", "color", "overlay", "classes/road/mask", "classes/road/overlay"]
    inboxes = [peer.listen(f"/segmentation/{topic}") for topic in topics]

    answers = peer.ask(camera_of(peer), frame(street), *inboxes)

    assert [(each.encoding, each.step) for each in answers] == [
        ("mono8", 640) if topic.endswith("mask") else ("rgb8", 1920) for topic in topics
    ]
    mask, color, overlay, road_mask, road_overlay = map(pixels, answers)
    np.testing.assert_array_equal(mask, segmenter(street).mask)
    for each in segmenter.classes:
        assert (color[mask == each.id] == each.color).all()
    np.testing.assert_allclose(overlay, street / 2 + color / 2, atol=0.5)
    np.testing.assert_array_equal(road_mask, 255 * (mask == ROAD))
    np.testing.assert_array_equal(road_overlay, np.where(mask[..., None] == ROAD, overlay, street))
    advertised = dict(peer.node.get_topic_names_and_types())
    assert all(f"/segmentation/classes/{c.name}/overlay" in advertised for c in segmenter.classes)
    assert node.log.count("starter weights") == 1
    assert f"Running stdc1 with {segmenter.engine}" in node.log


@pytest.mark.parametrize("camera_qos", [BEST_EFFORT, RELIABLE], ids=["best_effort", "reliable"])
def test_either_camera_reaches_either_subscriber(node, peer, street, camera_qos):
    inboxes = [peer.listen("/segmentation/mask", qos) for qos in (RELIABLE, BEST_EFFORT)]
    for answer in peer.ask(camera_of(peer, camera_qos), frame(street), *inboxes):
        assert_road_and_sky(pixels(answer))

    def subscribed_as():
        found = peer.node.get_subscriptions_info_by_topic("/camera/image_raw")
        return [each.qos_profile.reliability for each in found]

    peer.wait_for(lambda: subscribed_as() == [camera_qos.reliability])


def test_large_pictures_reach_a_best_effort_subscriber(node, peer, street):
    camera, large = camera_of(peer), cv2.resize(street, (2048, 1024))
    sure, lossy = (peer.listen("/segmentation/overlay", qos) for qos in (RELIABLE, BEST_EFFORT))
    peer.ask(camera, frame(street), sure, lossy)
    frames = [frame(large) for _ in range(10)]
    for each in frames:
        peer.ask(camera, each, sure)
    arrived = [image.header for image in lossy]
    assert sum(each.header in arrived for each in frames) >= 8


def test_padded_bgra_gives_the_mask_of_rgb(node, peer, street, segmenter):
    rows = np.pad(cv2.cvtColor(street, cv2.COLOR_RGB2BGRA).reshape(360, -1), ((0, 0), (0, 3)))
    message = frame(street)
    message.encoding, message.step, message.data = "bgra8", 2563, array("B", rows.tobytes())
    (mask,) = peer.ask(camera_of(peer), message, peer.listen("/segmentation/mask"))
    np.testing.assert_array_equal(pixels(mask), segmenter(street).mask)


def test_an_unreadable_frame_is_logged_and_skipped(node, peer, street):
    camera, masks, depth = camera_of(peer), peer.listen("/segmentation/mask"), frame(street)
    depth.encoding = "32FC1"
    peer.wait_for(lambda: "Skipped a frame" in node.log, lambda: camera.publish(depth))
    peer.ask(camera, frame(street), masks)
    assert "it is a depth image (32FC1)" in node.log
    assert depth.header not in [mask.header for mask in masks]


def test_a_clock_that_pauses_and_loops_as_a_bag_players_does(node, peer, street):
    from rosgraph_msgs.msg import Clock

    clock, masks = (
        peer.node.create_publisher(Clock, "/clock", RELIABLE),
        peer.listen("/segmentation/mask"),
    )
    peer.wait_for(clock.get_subscription_count)
    camera, first, second = camera_of(peer, BEST_EFFORT), frame(street), frame(street[::-1])
    for message in (first, second, first):
        masks.clear()
        clock.publish(Clock(clock=message.header.stamp))
        (mask,) = peer.ask(camera, message, masks)
        peer.spin(0.6)
    assert_road_and_sky(pixels(mask))


def resident_megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 2**20


def test_a_flood_is_dropped_not_queued(node, peer, street):
    camera, masks = camera_of(peer), peer.listen("/segmentation/mask")
    peer.ask(camera, frame(street), masks)

    def flood():
        masks.clear()
        for _ in range(400):
            camera.publish(last := frame(street))
            peer.spin(0.002)
        answered_by_then = len(masks)
        peer.wait_for(lambda: masks and masks[-1].header == last.header)
        return len(masks) - answered_by_then

    flood()
    before = resident_megabytes(node.process)
    assert flood() <= 4  # those in the lane, the waiting one, and one on its way
    stamps = [mask.header.stamp.sec for mask in masks]
    assert stamps == sorted(set(stamps))
    assert resident_megabytes(node.process) - before < 70  # a queue would take 270


def test_compressed_remapped_namespaced_then_interrupted(peer, street, tmp_path):
    from sensor_msgs.msg import CompressedImage

    command = node_command(
        "image_transport:=compressed", namespace="/front", remap="camera/image_raw:=/cam/rgb"
    )
    jpeg = array("B", cv2.imencode(".jpg", street[..., ::-1])[1].tobytes())
    message = CompressedImage(header=frame(street).header, format="jpeg", data=jpeg)
    with running(command, tmp_path) as node:
        camera = peer.node.create_publisher(CompressedImage, "/cam/rgb/compressed", BEST_EFFORT)
        (mask,) = peer.ask(camera, message, peer.listen("/front/segmentation/mask"))
        assert_road_and_sky(pixels(mask))
        node.process.send_signal(signal.SIGINT)
        assert node.process.wait(30) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("model:=unet", "model is 'unet'; valid values: stdc1, stdc2"),
        ("input_width:=wide", "input_width is 'wide'; valid values: 32 to 4096, or 0"),
        ("input_height:=8", "input_height is 8; valid values: 32 to 4096"),
        ("crop_bottom:=2.0", "crop_bottom is out of range; valid values: 0 to 0.9"),
        ("cameras:=a/b", "cameras is 'a/b'; valid values: distinct names"),
        ("reliability:=fast", "reliability is 'fast'; valid values: auto, reliable, best_effort"),
    ],
)
def test_a_bad_parameter_stops_the_start_with_one_line(parameter, message):
    done = subprocess.run(node_command(parameter), capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert message in line


def test_any_class_name_makes_a_valid_topic_of_its_own():
    from rclpy.validate_full_topic_name import validate_full_topic_name

    from rt_seg_ros.ros.segmentation.outputs import topic_names

    names = ["traffic light", "traffic_light", "4x4", "道路", "../{node}", "", "x" * 300]
    topics = topic_names(tuple(SegmentClass(n, name, (0, 0, 0)) for n, name in enumerate(names)))
    assert len(topics) == len(names)
    assert all(validate_full_topic_name(f"/classes/{topic}/mask") for topic in topics)
