import re
from itertools import islice

import pytest
import yaml

from rt_seg_ros.models.registry import MODELS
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


def test_every_model_has_a_launch_file_with_a_configuration_that_names_it():
    named = set()
    for path in ROOT.glob("launch/*.launch.py"):
        (config,) = re.findall(r'defaults="(.*)"', path.read_text())
        settings = yaml.safe_load((ROOT / "config" / config).read_text())["/**"]["ros__parameters"]
        named.add(settings.get("model"))
    assert named - {None} == set(MODELS) - {"stdc2"}  # which shares stdc.launch.py


def test_rviz_shows_the_overlay_and_the_dock_that_holds_it():
    config = yaml.safe_load((ROOT / "config/segmentation.rviz").read_text())
    overlay, window = config["Visualization Manager"]["Displays"][0], config["Window Geometry"]
    assert (overlay["Enabled"], overlay["Topic"]["Value"]) == (True, "segmentation/overlay")
    assert window["Hide Left Dock"] is window["Hide Right Dock"] is False  # or RViz reads garbage
