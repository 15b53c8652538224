"""Behind the lidar painter's launch file."""

from dataclasses import fields

from launch import LaunchContext, LaunchDescription
from launch_ros.actions import Node

from rt_seg_ros.ros.launching import launch_description, launched_node
from rt_seg_ros.ros.painter.parameters import PainterParameters

_TOPICS = {
    "cloud_topic": "points",
    "mask_topic": "segmentation/mask",
    "camera_info_topic": "camera/camera_info",
}


def painter_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        remappings = [(ours, given[name]) for name, ours in _TOPICS.items() if given[name]]
        return [
            launched_node(context, "lidar_painter", "lidar_painter", known, defaults, remappings)
        ]

    known = fields(PainterParameters)
    extra = {name: f"Empty for {topic}" for name, topic in _TOPICS.items()}
    return launch_description(known, extra, nodes)
