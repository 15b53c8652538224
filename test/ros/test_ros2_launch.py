"""The launch files under the real `ros2 launch`, which the ROS wheels lack."""

import shutil
import subprocess

import pytest
import yaml

from ros_support import RELIABLE, Image, frame, pixels, running
from support import assert_road_and_sky

pytest.importorskip("launch_ros")
get_packages_with_prefixes = pytest.importorskip("ament_index_python").get_packages_with_prefixes


pytestmark = pytest.mark.skipif(
    not shutil.which("ros2") or "rt_seg_ros" not in get_packages_with_prefixes(),
    reason="needs the ros2 command, and this package built with colcon and sourced",
)

LAUNCH = ["ros2", "launch", "rt_seg_ros", "stdc.launch.py"]
PARENT = """<launch>
  <arg name="model" default="robot.urdf"/>
  <arg name="device" default="/dev/ttyUSB0"/>
  <arg name="param_file" default="theirs.yaml"/>
  <include file="$(find-pkg-share rt_seg_ros)/launch/stdc.launch.py"/>
  <arg name="autostart" default="theirs"/>
  <log message="The next file's autostart is $(var autostart), its model $(var model)"/>
</launch>"""


def test_arguments_beat_the_params_file_which_beats_the_defaults(peer, street, tmp_path):
    mine = {"precision": "fp32", "device": "no such device", "input_width": 96, "cameras": ["a"]}
    (tmp_path / "mine.yaml").write_text(yaml.dump({"/car/segmentation": {"ros__parameters": mine}}))
    arguments = (
        "params_file:=mine.yaml device:=cpu namespace:=car image_topic:=/cam/rgb input_size:=512 "
        "a.crop_bottom:=0.1 groups:=up=sky+building,down=road free_space:=true"
    )
    with running([*LAUNCH, *arguments.split()], tmp_path) as launch:
        camera = peer.node.create_publisher(Image, "/cam/rgb", RELIABLE)
        (mask,) = peer.ask(camera, frame(street), peer.listen("/car/a/segmentation/mask"))
        peer.wait_for(lambda: peer.node.count_publishers("/car/a/segmentation/groups/down/mask"))
        peer.wait_for(lambda: peer.node.count_publishers("/car/a/segmentation/scan"))
        peer.wait_for(lambda: peer.node.count_subscribers("/cam/camera_info"))
    assert_road_and_sky(pixels(mask)[:324])
    assert (pixels(mask)[324:] == 255).all()
    assert "on the CPU, fp32" in launch.log
    assert "at input size 512x256" in launch.log


def test_an_including_file_keeps_its_own_arguments(peer, tmp_path):
    (tmp_path / "robot.launch.xml").write_text(PARENT)
    with running(["ros2", "launch", "robot.launch.xml"], tmp_path) as launch:
        peer.wait_for(lambda: "Running stdc1" in launch.log or launch.process.poll() is not None)
    assert "Running stdc1" in launch.log
    assert "autostart is theirs, its model robot.urdf" in launch.log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("input_widht:=640", "no launch argument 'input_widht'; did you mean 'input_width'?"),
        ("cameras:=front frnt.crop_bottom:=0.2", "did you mean 'front.crop_bottom'?"),
        ("free_space:=true camera_poze:=0", "did you mean 'camera_pose'?"),
        ("rviz:=true", "needs the rviz2 package"),
    ],
)
def test_a_wrong_argument_starts_nothing(arguments, message):
    if "rviz" in arguments and "rviz2" in get_packages_with_prefixes():
        pytest.skip("needs a machine without rviz2")
    command = [*LAUNCH, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert message in done.stdout + done.stderr
    assert "process started" not in done.stdout
