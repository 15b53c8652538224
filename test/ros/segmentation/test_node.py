import signal
import subprocess
import sys
from array import array
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from ros_support import (
    BEST_EFFORT,
    ERROR,
    OK,
    RELIABLE,
    WARN,
    Image,
    autoware_decoded,
    encoded_frame,
    frame,
    jpeg_frame,
    live,
    node_command,
    pixels,
    running,
)
from support import ROAD, SKY, assert_road_and_sky

STATUS = "segmentation: /camera/image_raw"
SIDEWALK = 1
JPEG_CAMERA = """
import sys, time
from rt_seg_ros.ros.messages import CompressedImage, Header, jpeg_message
from rt_seg_ros.ros.session import command_node
from rt_seg_ros.sources.rendered import RenderedDrive
message = jpeg_message([RenderedDrive().frame(20)], Header(frame_id=sys.argv[1]))
with command_node("camera") as node:
    publisher = node.create_publisher(CompressedImage, sys.argv[1], 1)
    while True:
        publisher.publish(message)
        time.sleep(0.3)
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    command = node_command("use_sim_time:=true", "groups:=ground=road+sidewalk,up=sky")
    with running(command, tmp_path_factory.mktemp("node")) as node:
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
    assert node.log.count("bundled weights") == 1
    assert f"Running stdc1 with {segmenter.engine}" in node.log


def test_a_group_and_autowares_mask_follow_the_mask(node, peer, street):
    topics = ["mask", "overlay", "groups/ground/mask", "groups/ground/overlay", "autoware_mask"]
    inboxes = [peer.listen(f"/segmentation/{topic}") for topic in topics]
    *images, runs = peer.ask(camera_of(peer), encoded_frame(street, "bgr8"), *inboxes)
    mask, overlay, ground, tinted = map(pixels, images)
    inside = np.isin(mask, (ROAD, SIDEWALK))
    np.testing.assert_array_equal(ground, 255 * inside)
    np.testing.assert_array_equal(tinted, np.where(inside[..., None], overlay, street))
    theirs = autoware_decoded(bytes(runs.data), runs.height, runs.width)
    assert runs.encoding == "mono8"
    np.testing.assert_array_equal([theirs == 9, theirs == 15], [mask == ROAD, mask == SKY])


def test_the_classes_reach_a_late_subscriber(node, peer, street, segmenter):
    messages = pytest.importorskip("vision_msgs.msg")
    from rclpy.qos import DurabilityPolicy, QoSProfile

    peer.ask(camera_of(peer), frame(street), peer.listen("/segmentation/mask"))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    infos = peer.listen("/segmentation/label_info", latched, messages.LabelInfo)
    peer.wait_for(lambda: infos)
    table = {each.class_id: each.class_name for each in infos[0].class_map}
    assert table == {each.id: each.name for each in segmenter.classes}


def test_pictures_come_for_every_mask_and_subscribing_to_them_costs_no_frame(node, peer, street):
    camera, masks = camera_of(peer), peer.listen("/segmentation/mask")
    peer.ask(camera, frame(street), masks)
    pictures = [peer.listen(f"/segmentation/{topic}") for topic in ("overlay", "confidence")]

    def send_once():
        camera.publish(sent := frame(street))
        peer.wait_for(lambda: masks[-1].header == sent.header)
        return sent.header

    peer.wait_for(lambda: all(pictures), send_once)
    headers = [send_once() for _ in range(8)]
    peer.wait_for(lambda: all(inbox[-1].header == headers[-1] for inbox in pictures))
    assert [[each.header for each in inbox[-8:]] for inbox in pictures] == [headers] * 2


def test_a_blind_camera_gets_no_road_and_a_stuck_one_is_reported(node, peer, street):
    camera, health = camera_of(peer), peer.watch_health()
    inboxes = [peer.listen(f"/segmentation/{topic}") for topic in ("mask", "confidence")]

    def drive(level, text, make):
        def reached():
            return health[STATUS].get("level") == level and text in health[STATUS]["text"]

        peer.wait_for(reached, lambda: camera.publish(make()))

    for level, encoding, cause in ((0, "rgb8", "black"), (255, "bgr8", "blown out")):
        blank = np.full_like(street, level)
        mask, confidence = peer.ask(camera, encoded_frame(blank, encoding), *inboxes)
        np.testing.assert_array_equal(pixels(mask), np.full((360, 640), 255))
        assert not pixels(confidence).any()
        drive(ERROR, cause, partial(frame, blank))
    assert "/camera/image_raw is blind: the picture is black" in node.log

    drive(WARN, "stuck: the camera has sent the same picture", partial(frame, street))
    assert_road_and_sky(pixels(inboxes[0][-1]))
    drive(OK, "OK", lambda: frame(live(street)))
    assert 0 <= float(health[STATUS]["unsure_share"]) < 0.5


@pytest.mark.parametrize("topic", ["/camera/image_raw/compressed", "/camera/image_raw"])
def test_it_follows_a_camera_to_compressed_and_back(node, peer, street, topic):
    """The camera is another process, as DDS gives a topic one type in each."""
    masks = peer.listen("/segmentation/mask")
    with running([sys.executable, "-c", JPEG_CAMERA, topic], node.folder / "camera"):
        peer.wait_for(lambda: masks and masks[-1].header.frame_id == topic)
    assert_road_and_sky(pixels(masks[-1]))
    (mask,) = peer.ask(camera_of(peer), frame(street), masks)
    assert_road_and_sky(pixels(mask))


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


def test_a_topic_in_full_a_namespace_and_others_settings_then_an_interrupt(peer, street, tmp_path):
    from sensor_msgs.msg import CompressedImage

    (tmp_path / "shared.yaml").write_text("/**: {ros__parameters: {mode: a, max_range: 9, x: 1}}")
    (tmp_path / "nearly.yaml").write_text("segmentation: {ros__parameters: {crop_bottom: 0.5}}")
    remap = "camera/image_raw:=/cam/rgb/compressed"
    command = node_command("input_size:=320", namespace="/front", remap=remap)
    command += ["--params-file", "shared.yaml", "--params-file", "nearly.yaml"]
    with running(command, tmp_path) as node:
        camera = peer.node.create_publisher(CompressedImage, "/cam/rgb/compressed", BEST_EFFORT)
        (mask,) = peer.ask(camera, jpeg_frame(street), peer.listen("/front/segmentation/mask"))
        assert_road_and_sky(pixels(mask))
        node.process.send_signal(signal.SIGINT)
        assert node.process.wait(30) == 0
    assert "Segmenting 640x360 of /cam/rgb/compressed at input size 320x176" in node.log
    assert "nearly.yaml sets no parameter of this node" in node.log
    assert "under `/front/segmentation:`" in node.log
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("model:=unet", "model is 'unet'; valid values: stdc1, stdc2"),
        ("input_width:=wide", "input_width is 'wide'; valid values: 32 to 4096, or 0"),
        ("input_height:=8", "input_height is 8; valid values: 32 to 4096"),
        ("crop_bottom:=2.0", "crop_bottom is out of range; valid values: 0 to 0.9"),
        ("input_size:=8x8", "input_size is '8x8'; valid values: WxH such as 1024x512"),
        ("crop_botom:=0.2", "no parameter 'crop_botom'; did you mean 'crop_bottom'?"),
        ("cameras:=front frnt.crop_bottom:=0.2", "did you mean 'front.crop_bottom'?"),
        ("cameras:=front front.input_width:=640", "cannot differ between cameras"),
        ("cameras:=a/b", "cameras is 'a/b'; valid values: distinct names"),
        ("reliability:=fast", "reliability is 'fast'; valid values: auto, reliable, best_effort"),
    ],
)
def test_a_bad_parameter_stops_the_start_with_one_line(parameter, message):
    command = node_command(*parameter.split())
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert message in line
