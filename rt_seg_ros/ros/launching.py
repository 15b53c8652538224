"""The helper behind the launch files."""

from dataclasses import fields
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rt_seg_ros.errors import SettingError
from rt_seg_ros.ros.parameters import DESCRIPTIONS, Parameters

_PARAMETERS = DESCRIPTIONS | {"use_sim_time": "true to follow /clock"}
_TEXT_PARAMETERS = {each.name for each in fields(Parameters) if each.type is str}
_ARGUMENTS = _PARAMETERS | {
    "image_topic": "The camera's base topic; empty for camera/image_raw",
    "namespace": "Namespace of the node and its topics",
    "params_file": "A parameter file of your own",
}


def segmentation_launch(*, defaults: str) -> LaunchDescription:
    """Arguments override `params_file`, which overrides the file `defaults` in config/."""
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in _ARGUMENTS.items()
    ]
    config = get_package_share_path("rt_seg_ros") / "config" / defaults
    return LaunchDescription([*arguments, OpaqueFunction(function=_node, args=[config])])


def _node(context: LaunchContext, config: Path) -> list[Node]:
    given = {name: text for name in _ARGUMENTS if (text := context.launch_configurations[name])}
    files = [config]
    if "params_file" in given:
        files.append(Path(given["params_file"]).expanduser())
        if not files[-1].is_file():  # launch would carry on without it
            raise SettingError(f"params_file {files[-1]} is not a file; give a YAML file's path")
    overrides = {
        name: ParameterValue(
            LaunchConfiguration(name), value_type=str if name in _TEXT_PARAMETERS else None
        )
        for name in given
        if name in _PARAMETERS
    }
    node = Node(
        package="rt_seg_ros",
        executable="segmentation_node",
        name="segmentation",
        namespace=given.get("namespace", ""),
        parameters=[*files, overrides],
        remappings=[("camera/image_raw", given["image_topic"])] if "image_topic" in given else [],
        output="screen",
    )
    return [node]
