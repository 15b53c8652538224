import re
import subprocess
import sys
import time

import pytest

from ros_support import OK, RELIABLE, WARN, Image, frame, node_command, pixels, running
from support import SKY


@pytest.fixture
def change_state(peer):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    def change(label):
        request = ChangeState.Request(transition=Transition(label=label))
        return peer.call(ChangeState, "/segmentation/change_state", request).success

    return change


def test_a_manager_takes_it_through_its_states(peer, change_state, street, tmp_path):
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    masks, health = peer.listen("/segmentation/mask"), peer.watch_health()
    with running(node_command("autostart:=false", "weights:=missing.pth"), tmp_path) as node:
        assert not change_state("configure")
        assert "missing.pth is not a file" in node.log
        assert peer.set_parameters("/segmentation", weights="").successful
        for _ in range(2):
            assert change_state("configure")
            assert camera.get_subscription_count() == 0
            assert change_state("activate")
            peer.ask(camera, frame(street), masks)
            peer.wait_for(lambda: health["segmentation"].get("text") == "active")
            assert health["segmentation"]["level"] == OK
            assert change_state("deactivate")
            peer.wait_for(lambda: camera.get_subscription_count() == 0)
            peer.wait_for(lambda: health["segmentation"].get("text") == "inactive")
            assert health["segmentation: /camera/image_raw"] == {"level": WARN, "text": "inactive"}
            assert change_state("cleanup")
            peer.wait_for(lambda: peer.node.count_publishers("/segmentation/mask") == 0)
        assert change_state("shutdown")
    assert node.process.returncode == 0


@pytest.mark.parametrize(
    ("topic", "transport", "cause"),
    [
        ("/cam/compressed", "raw", "the images on /cam/compressed are compressed"),
        ("/jpeg", "raw", "image_transport is raw, but the images on /jpeg are compressed"),
        ("/diagnostics", "auto", "error: cannot subscribe to /diagnostics"),
    ],
)
def test_a_node_that_cannot_serve_says_why_and_exits(peer, topic, transport, cause):
    from sensor_msgs.msg import CompressedImage

    peer.node.create_publisher(CompressedImage, "/jpeg", RELIABLE)
    settings = f"image_transport:={transport}", "weights:=fast"
    command = node_command(*settings, remap=f"camera/image_raw:={topic}")
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert cause in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_rate_limit_holds(peer, street, tmp_path):
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    masks = peer.listen("/segmentation/mask")
    with running(node_command("max_rate:=2"), tmp_path):
        peer.ask(camera, frame(street[:64, :64]), masks)
        masks.clear()
        began = time.monotonic()
        while len(masks) < 4 and time.monotonic() < began + 60:
            camera.publish(frame(street[:64, :64]))
            peer.spin(0.02)
        assert len(masks) >= 4
        assert time.monotonic() - began > 1.2


# The real node, which says after each change how many networks and lanes it still holds.
COUNTING = """
import gc
from rt_seg_ros.ros.segmentation import main, node
free = node.return_free_memory
def counting():
    free()
    gc.unfreeze()
    kinds = [type(each).__name__ for each in gc.get_objects()]
    print("holds", *map(kinds.count, ("Segmenter", "Lane", "LeanSTDC")), flush=True)
node.return_free_memory = counting
main.main()
"""


def test_settings_change_in_mid_run_and_a_replaced_model_is_freed(peer, street, tmp_path):
    from rcl_interfaces.srv import GetParameters

    def change(**values):
        return peer.set_parameters("/segmentation", **values)

    arguments = node_command("input_width:=160", "engine:=pytorch", "device:=cpu")[1:]
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    masks, health = peer.listen("/segmentation/mask"), peer.watch_health()
    with running([sys.executable, "-c", COUNTING, *arguments], tmp_path) as node:
        peer.ask(camera, frame(street), masks)
        assert "valid values: road, sidewalk" in change(groups="ground=road+tarmac").reason
        assert change(groups="up=sky").successful
        group = peer.listen("/segmentation/groups/up/mask")
        mask, sky = peer.ask(camera, frame(street), masks, group)
        assert ((pixels(mask) == SKY) == (pixels(sky) == 255)).all()
        assert node.log.count("Running stdc1 with PyTorch") == 1

        assert change(input_size="192x96").successful
        status = "segmentation: /camera/image_raw"
        peer.wait_for(lambda: health[status].get("input_size") == "192x96")
        request = GetParameters.Request(names=["input_width"])
        (width,) = peer.call(GetParameters, "/segmentation/get_parameters", request).values
        assert width.integer_value == 0
        assert change(input_width=128).successful
        peer.wait_for(lambda: health[status]["input_size"] == "128x72")
    assert re.findall("holds.*", node.log) == ["holds 1 2 2"] * 2  # a network, and its folded copy
