"""Behind the launch files. Arguments override `params_file`, which overrides config/."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rt_seg_ros.core.errors import SettingError

_COMMON = {
    "namespace": "Namespace of the node and its topics",
    "params_file": "A parameter file of your own",
    "use_sim_time": "true to follow /clock",
}


def launch_description(
    known: Sequence[Any], extra: dict[str, str], nodes: Any
) -> LaunchDescription:
    descriptions = {each.name: each.metadata["valid"] for each in known} | extra | _COMMON
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])


def launched_node(
    context: LaunchContext,
    name: str,
    executable: str,
    known: Sequence[Any],
    defaults: str,
    remappings: list[tuple[str, str]],
) -> Node:
    given, files = context.launch_configurations, [config_file(defaults)]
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


def config_file(name: str) -> Path:
    return get_package_share_path("rt_seg_ros") / "config" / name
