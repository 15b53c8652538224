import signal
import struct
import sys
import zlib
from array import array
from pathlib import Path

import cv2
import numpy as np
import pytest

from ros_support import (
    ERROR,
    RELIABLE,
    WARN,
    Image,
    frame,
    live,
    node_command,
    pixels,
    running,
)
from support import ROAD, SKY

# The real node, with an engine that misbehaves once the file `broken` exists. It also takes long
# to prepare for frames that are 100 pixels wide.
SABOTAGED = """
import os, time
from rt_seg_ros.engines import cpu, pytorch
from rt_seg_ros.ros.segmentation import main, pipeline
pipeline._SECONDS_TO_PREPARE = {preparing}
argmax, open_slots = cpu.resized_argmax, pytorch.TorchEngine.open_slots
def sabotaged(*arguments, **options):
    if os.path.exists("broken"):
        {fault}
    return argmax(*arguments, **options)
def slow(engine, job):
    time.sleep(4 * (job.frame_size.width == 100))
    return open_slots(engine, job)
cpu.resized_argmax, pytorch.TorchEngine.open_slots = sabotaged, slow
main.main()
"""


@pytest.mark.parametrize(
    ("fault", "timeout", "widths", "status", "message"),
    [
        ("raise RuntimeError('device fell off')", 30, (96, 96), 1, "device fell off"),
        ("time.sleep(999)", 3, (100, 100), 1, "inference hangs"),
        ("time.sleep(999)", 3, (96, 104), 1, "inference hangs"),
        ("print('stuck', flush=True); time.sleep(999)", 999, (96, 96), 0, "stuck"),
    ],
    ids=["fails", "hangs after slow tuning", "hangs while preparing", "hangs until a signal"],
)
def test_a_failed_or_hung_engine_never_keeps_the_node_up(
    peer, street, tmp_path, fault, timeout, widths, status, message
):
    settings = f"inference_timeout:={timeout}", "device:=cpu", "engine:=pytorch", "input_size:=64"
    script = SABOTAGED.format(fault=fault, preparing=60 if widths[0] == widths[1] else 2)
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    masks = peer.listen("/segmentation/mask")
    good, fatal = (frame(street[:, :width]) for width in widths)
    with running([sys.executable, "-c", script, *node_command(*settings)[1:]], tmp_path) as node:
        peer.ask(camera, good, masks)
        (tmp_path / "broken").touch()
        camera.publish(fatal)
        peer.wait_for(lambda: message in node.log)
        if status == 0:
            node.process.terminate()
        assert node.process.wait(30) == status
    assert fatal.header not in [mask.header for mask in masks]
    assert "Traceback" not in node.log


# The real node, in which one engine is out of memory for frames 100 pixels wide.
OUT_OF_MEMORY = """
from rt_seg_ros.engines.{} as Engine
from rt_seg_ros.ros.segmentation import main
open_slots = Engine.open_slots
def refusing(engine, job):
    if job.frame_size.width == 100:
        raise RuntimeError("out of memory")
    return open_slots(engine, job)
Engine.open_slots = refusing
main.main()
"""
REFUSES_A_SIZE = OUT_OF_MEMORY.format("pytorch import TorchEngine")
CROWDED = OUT_OF_MEMORY.format("openvino.engine import OpenVinoEngine")


def test_one_cameras_refused_size_costs_the_other_nothing(peer, street, tmp_path):
    settings = "cameras:=odd,good", "engine:=pytorch", "precision:=fp32", "input_size:=64"
    odd, good = (
        peer.node.create_publisher(Image, f"/{name}/camera/image_raw", RELIABLE)
        for name in ("odd", "good")
    )
    refused, masks = (peer.listen(f"/{name}/segmentation/mask") for name in ("odd", "good"))
    command = [sys.executable, "-c", REFUSES_A_SIZE, *node_command(*settings, "device:=cpu")[1:]]
    with running(command, tmp_path) as node:
        peer.wait_for(
            lambda: "Skipped a frame" in node.log, lambda: odd.publish(frame(street[:, :100]))
        )
        peer.ask(good, frame(street[:, :96]), masks)
        assert refused == []
        peer.ask(odd, frame(street[:, :96]), refused)
    assert "out of memory" in node.log
    assert "Traceback" not in node.log


# Otherwise it could finish starting before the peer has discovered it.
NEVER_LOADS = """
import time
from rt_seg_ros import Segmenter
from rt_seg_ros.ros.segmentation import main
Segmenter.__init__ = lambda *_, **__: time.sleep(999)
main.main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_start_up_ends_it_cleanly(peer, tmp_path, number):
    health, earlier = peer.watch_health(), set(Path("/dev/shm").iterdir())
    with running([sys.executable, "-c", NEVER_LOADS, *node_command()[1:]], tmp_path) as node:
        peer.wait_for(lambda: health["segmentation"])
        mapped = Path(f"/proc/{node.process.pid}/maps").read_text()
        segments = {path for path in Path("/dev/shm").iterdir() if str(path) in mapped} - earlier
        assert max(path.stat().st_size for path in segments) > 2**25
        node.process.send_signal(number)
        assert node.process.wait(30) == 0
    assert "Traceback" not in node.log
    assert all(path.stat().st_size < 2**20 for path in segments if path.exists())


def huge_png():
    """A valid 12 kB file of 10,000 x 10,000 pixels."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 10_000, 10_000, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(1251 * 10_000)))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


def test_wrong_topic_then_a_huge_payload_then_a_good_frame(peer, street, tmp_path):
    from sensor_msgs.msg import CompressedImage

    def message(data):
        return CompressedImage(header=frame(street).header, format="png", data=array("B", data))

    health, name = peer.watch_health(), "segmentation: /camera/image_raw/compressed"
    peer.node.create_publisher(Image, "/usb_cam/image", RELIABLE)
    with running(
        node_command("image_transport:=compressed", "crop_bottom:=0.25"), tmp_path
    ) as node:
        peer.wait_for(lambda: "with a publisher: /usb_cam/image." in node.log)
        assert (health[name]["level"], health[name]["text"][:8]) == (ERROR, "no input")

        camera = peer.node.create_publisher(
            CompressedImage, "/camera/image_raw/compressed", RELIABLE
        )
        peer.wait_for(lambda: "Skipped" in node.log, lambda: camera.publish(message(huge_png())))
        assert "at most 8192x8192" in node.log  # from the header; a decoded frame gets another line
        peer.wait_for(lambda: health[name]["frames_rejected"] != "0")

        good = message(cv2.imencode(".png", street[..., ::-1])[1].tobytes())
        inboxes = [peer.listen(f"/segmentation/{topic}") for topic in ("mask", "confidence")]
        thin = peer.listen("/segmentation/overlay/compressed", kind=CompressedImage)
        mask, confidence, jpeg = peer.ask(camera, good, *inboxes, thin)
    assert pixels(mask)[[9, 260], 320].tolist() == [SKY, ROAD]
    assert (pixels(mask)[270:] == 255).all()
    assert (pixels(confidence)[270:] == 0).all()
    assert pixels(confidence)[260, 320] > 200
    blue, _, red = cv2.imdecode(np.asarray(jpeg.data), cv2.IMREAD_COLOR)[9, 320]
    assert blue > red


def test_frames_lost_on_the_way_are_counted_and_get_a_remedy(peer, tmp_path):
    """A best-effort camera with Fast DDS's default segment, which a 6 MB frame overflows."""
    camera = """
import rclpy, time, numpy
from rclpy.qos import qos_profile_sensor_data as qos
from rt_seg_ros.ros.messages import Header, Image, image_message
rclpy.init()
publisher = rclpy.create_node("camera").create_publisher(Image, "/camera/image_raw", qos)
for side in [64, 1400, 1400] * 400:
    publisher.publish(image_message(numpy.zeros((side, side, 3), "u1"), Header()))
    time.sleep(0.05)
"""
    health = peer.watch_health()
    with (
        running(node_command(), tmp_path) as node,
        running([sys.executable, "-c", camera], tmp_path / "camera"),
    ):
        status = "segmentation: /camera/image_raw"
        peer.wait_for(lambda: int(health[status].get("frames_lost", 0)) > 0)
    assert "fastdds_large_images.xml. On Cyclone DDS" in node.log


def test_a_slower_engine_is_a_warning_for_as_long_as_it_serves(peer, street, tmp_path):
    pytest.importorskip("openvino")
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    health, name = peer.watch_health(), "segmentation: /camera/image_raw"

    def drive(width, engine):
        def is_served():
            return (
                health[name].get("engine", "").startswith(engine) and health[name]["level"] < ERROR
            )

        peer.wait_for(is_served, lambda: camera.publish(frame(live(street[:, :width]))))
        return health[name]

    arguments = node_command("weights:=fast", "device:=cpu", "input_size:=64")[1:]
    with running([sys.executable, "-c", CROWDED, *arguments], tmp_path):
        status = drive(100, "PyTorch")
        assert (status["level"], "out of memory" in status["text"]) == (WARN, True)
        assert "out of memory" not in drive(96, "OpenVINO")["text"]
