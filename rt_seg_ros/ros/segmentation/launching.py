"""Behind the segmentation node's launch files."""

from launch import LaunchContext, LaunchDescription
from launch_ros.actions import Node

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.launching import config_file, launch_description, launched_node
from rt_seg_ros.ros.segmentation import parameters


def segmentation_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        topics = [topic.strip() for topic in given["image_topic"].split(",") if topic.strip()]
        names = parameters.camera_names(given["cameras"])
        if topics and len(topics) != len(names):
            raise SettingError("image_topic needs one topic per name in the cameras argument")
        inputs = [f"{name}/camera/image_raw".lstrip("/") for name in names]
        remappings = list(zip(inputs, topics, strict=False))
        node = launched_node(
            context, "segmentation", "segmentation_node", parameters.ALL, defaults, remappings
        )
        rviz = given["rviz"].lower() or "false"
        SettingError.unless_one_of("rviz", rviz, ("true", "false"))
        return [node, _rviz(f"{given['namespace']}/{names[0]}")] if rviz == "true" else [node]

    extra = {
        "image_topic": "The camera's base topic, or one per camera; empty for camera/image_raw",
        "rviz": "true to show the overlay in RViz",
    }
    return launch_description(parameters.ALL, extra, nodes)


def _rviz(namespace: str) -> Node:
    arguments = ["-d", str(config_file("segmentation.rviz"))]
    return Node(
        package="rviz2", executable="rviz2", namespace=namespace.strip("/"), arguments=arguments
    )
