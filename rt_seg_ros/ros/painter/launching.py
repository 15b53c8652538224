"""Behind the lidar painter's launch file."""

from dataclasses import fields
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch_ros.actions import Node

from rt_seg_ros.ros import launching
from rt_seg_ros.ros.painter.parameters import ALL, ViewParameters

_NAME = "lidar_painter"
_TOPICS = {"cloud_topic": "points", "odom_topic": "odom"}
_CAMERA_TOPICS = {"mask_topic": "segmentation/mask", "camera_info_topic": "camera/camera_info"}


def painter_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given, cameras = context.launch_configurations, launching.launched_cameras(context, _NAME)
        remappings = [(ours, given[name]) for name, ours in _TOPICS.items() if given[name]]
        for name, ours in _CAMERA_TOPICS.items():
            remappings += launching.camera_remappings(context, name, ours, cameras)
        per_camera: dict[str, Any] = {
            f"{camera}.{each.name}": each.type
            for camera in filter(None, cameras)
            for each in fields(ViewParameters)
        }
        return [
            launching.launched_node(
                context, _NAME, _NAME, ALL, defaults, remappings, more=per_camera
            )
        ]

    extra = {name: f"Empty for {topic}" for name, topic in _TOPICS.items()}
    extra |= {name: f"One per camera; empty for {topic}" for name, topic in _CAMERA_TOPICS.items()}
    return launching.launch_description(ALL, extra, nodes)
