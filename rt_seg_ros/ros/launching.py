"""Behind the launch files. Arguments override `params_file`, which overrides config/."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rt_seg_ros.errors import SettingError
from rt_seg_ros.ros import parameters
from rt_seg_ros.ros.painter_parameters import PainterParameters

_COMMON = {
    "namespace": "Namespace of the node and its topics",
    "params_file": "A parameter file of your own",
    "use_sim_time": "true to follow /clock",
}
_PAINTER_TOPICS = {
    "cloud_topic": "points",
    "mask_topic": "segmentation/mask",
    "camera_info_topic": "camera/camera_info",
}


def segmentation_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        topics = [topic.strip() for topic in given["image_topic"].split(",") if topic.strip()]
        names = parameters.camera_names(given["cameras"])
        if topics and len(topics) != len(names):
            raise SettingError("image_topic needs one topic per name in the cameras argument")
        inputs = [f"{name}/camera/image_raw".lstrip("/") for name in names]
        remappings = list(zip(inputs, topics, strict=False))
        node = _node(
            context, "segmentation", "segmentation_node", parameters.ALL, defaults, remappings
        )
        rviz = given["rviz"].lower() or "false"
        SettingError.unless_one_of("rviz", rviz, ("true", "false"))
        return [node, _rviz(f"{given['namespace']}/{names[0]}")] if rviz == "true" else [node]

    extra = {
        "image_topic": "The camera's base topic, or one per camera; empty for camera/image_raw",
        "rviz": "true to show the overlay in RViz",
    }
    return _description(parameters.ALL, extra, nodes)


def painter_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        remappings = [(ours, given[name]) for name, ours in _PAINTER_TOPICS.items() if given[name]]
        return [_node(context, "lidar_painter", "lidar_painter", known, defaults, remappings)]

    known = fields(PainterParameters)
    extra = {name: f"Empty for {topic}" for name, topic in _PAINTER_TOPICS.items()}
    return _description(known, extra, nodes)


def _description(known: Sequence[Any], extra: dict[str, str], nodes: Any) -> LaunchDescription:
    descriptions = {each.name: each.metadata["valid"] for each in known} | extra | _COMMON
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])


def _node(
    context: LaunchContext,
    name: str,
    executable: str,
    known: Sequence[Any],
    defaults: str,
    remappings: list[tuple[str, str]],
) -> Node:
    given, files = context.launch_configurations, [_config(defaults)]
    if given["params_file"]:
        files.append(Path(given["params_file"]).expanduser())
        if not files[-1].is_file():  # launch would carry on without it
            raise SettingError(f"params_file {files[-1]} is not a file; give a YAML file's path")
    types = {each.name: each.type for each in known} | {"use_sim_time": bool}
    overrides = {
        key: ParameterValue(LaunchConfiguration(key), value_type=str if kind is str else None)
        for key, kind in types.items()
        if given[key]
    }
    return Node(
        package="rt_seg_ros",
        executable=executable,
        name=name,
        namespace=given["namespace"],
        parameters=[*files, overrides],
        remappings=remappings,
        output="screen",
    )


def _rviz(namespace: str) -> Node:
    arguments = ["-d", str(_config("segmentation.rviz"))]
    return Node(
        package="rviz2", executable="rviz2", namespace=namespace.strip("/"), arguments=arguments
    )


def _config(name: str) -> Path:
    return get_package_share_path("rt_seg_ros") / "config" / name
