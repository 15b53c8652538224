import re
import shutil
from itertools import islice

import pytest
import yaml

from rt_seg_ros.ros.free_space import parameters as free_space
from rt_seg_ros.ros.painter import parameters as painter
from rt_seg_ros.ros.segmentation import parameters
from rt_seg_ros.sources.opening import open_footage
from support import ROOT, assert_road_and_sky, shared


@pytest.mark.parametrize(
    ("name", "known"),
    [("stdc", parameters.ALL), ("lidar_painter", painter.ALL), ("free_space", free_space.ALL)],
)
def test_a_config_file_shows_every_parameter_at_its_default(name, known):
    config = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text())["/**"]["ros__parameters"]
    assert config | {"model": ""} == {each.name: each.default for each in known} | {"model": ""}


@pytest.mark.parametrize("name", ["stdc", "icnet", "duc_hdc", "gff", "fcenet"])
def test_each_launch_files_configuration_segments_the_dashcam_clip(name, peer, tmp_path):
    from ros_support import RELIABLE, Image, frame, node_command, pixels, running

    clip = open_footage(shared("data/dashcam/highway.mp4"))
    (config,) = re.findall(r'defaults="(.*)"', (ROOT / f"launch/{name}.launch.py").read_text())
    command = [*node_command(namespace=f"/{name}"), "--params-file", ROOT / "config" / config]
    camera = peer.node.create_publisher(Image, f"/{name}/camera/image_raw", RELIABLE)
    masks = peer.listen(f"/{name}/segmentation/mask")
    with running(command, tmp_path) as node:
        for each in islice(clip, 0, 100, 40):
            assert_road_and_sky(pixels(*peer.ask(camera, frame(each.rgb), masks)))
    assert f"Running {name}" in node.log
    assert "Not using" not in node.log


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
def test_arguments_beat_the_params_file_which_beats_the_defaults(peer, street, tmp_path):
    pytest.importorskip("launch_ros")
    from ament_index_python import get_packages_with_prefixes

    from ros_support import RELIABLE, Image, frame, pixels, running

    if "rt_seg_ros" not in get_packages_with_prefixes():
        pytest.skip("needs this package built with colcon, and sourced")
    mine = {"ros__parameters": {"precision": "fp32", "device": "no such device"}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"/front/segmentation": mine}))
    arguments = ["params_file:=mine.yaml", "device:=cpu", "namespace:=front", "image_topic:=/cam"]
    with running(
        ["ros2", "launch", "rt_seg_ros", "stdc.launch.py", *arguments], tmp_path
    ) as launch:
        camera = peer.node.create_publisher(Image, "/cam", RELIABLE)
        (mask,) = peer.ask(camera, frame(street), peer.listen("/front/segmentation/mask"))
    assert_road_and_sky(pixels(mask))
    assert "on the CPU, fp32" in launch.log
