import time

import pytest

from ros_support import RELIABLE, Image, frame, node_command, running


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
            assert change_state("deactivate")
            peer.wait_for(lambda: camera.get_subscription_count() == 0)
            peer.wait_for(lambda: health["segmentation"].get("text") == "inactive")
            assert change_state("cleanup")
            peer.wait_for(lambda: peer.node.count_publishers("/segmentation/mask") == 0)
        assert change_state("shutdown")
    assert node.process.returncode == 0


def test_the_rate_limit_holds_and_the_classes_are_latched(peer, street, tmp_path):
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    masks = peer.listen("/segmentation/mask")
    with running(node_command("max_rate:=2"), tmp_path) as node:
        peer.ask(camera, frame(street[:64, :64]), masks)
        masks.clear()
        began = time.monotonic()
        while len(masks) < 4 and time.monotonic() < began + 60:
            camera.publish(frame(street[:64, :64]))
            peer.spin(0.02)
        assert len(masks) >= 4
        assert time.monotonic() - began > 1.2
        try:
            from vision_msgs.msg import LabelInfo
        except ImportError:
            assert "Not publishing /segmentation/label_info" in node.log
            return
        from rclpy.qos import DurabilityPolicy, QoSProfile

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        infos = peer.listen("/segmentation/label_info", latched, LabelInfo)
        peer.wait_for(lambda: infos)
    assert {each.class_id: each.class_name for each in infos[0].class_map}[10] == "sky"
