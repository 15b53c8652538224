import os

import pytest

from rt_seg_ros.ros.environment import allow_large_images


@pytest.fixture(scope="session")
def rclpy():
    rclpy = pytest.importorskip("rclpy")
    with pytest.MonkeyPatch.context() as patch:  # the nodes under test must find their own profile
        environment = dict(os.environ)
        allow_large_images(environment)
        for name in environment.keys() - os.environ.keys():
            patch.setenv(name, environment[name])
        rclpy.init()
        first = rclpy.create_node("keeps_the_participant")
    yield rclpy
    first.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def peer(rclpy):
    from ros_support import Peer

    node = rclpy.create_node("peer")
    yield Peer(node)
    node.destroy_node()
