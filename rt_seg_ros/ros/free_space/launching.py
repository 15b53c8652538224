"""Behind the free-space node's launch file."""

from launch import LaunchContext, LaunchDescription
from launch_ros.actions import Node

from rt_seg_ros.ros.free_space.parameters import ALL
from rt_seg_ros.ros.launching import launch_description, launched_node

_TOPICS = {
    "mask_topic": "segmentation/mask",
    "camera_info_topic": "camera/camera_info",
    "cloud_topic": "points",
    "odom_topic": "odom",
}


def free_space_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        remappings = [(ours, given[name]) for name, ours in _TOPICS.items() if given[name]]
        return [launched_node(context, "free_space", "free_space", ALL, defaults, remappings)]

    extra = {name: f"Empty for {topic}" for name, topic in _TOPICS.items()}
    return launch_description(ALL, extra, nodes)
