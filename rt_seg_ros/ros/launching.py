"""Behind the launch files. Arguments override `params_file`, which overrides config/."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.cameras import camera_names, camera_topic
from rt_seg_ros.ros.parameter_files import settings_for
from rt_seg_ros.ros.spelling import refuse_misspelt

_COMMON = {
    "namespace": "Namespace of the node and its topics",
    "params_file": "A parameter file of your own",
    "use_sim_time": "true to follow /clock",
}


def launch_description(
    known: "Sequence[Field[Any]]",
    extra: Mapping[str, str],
    nodes: Callable[[LaunchContext], Sequence[Any]],
) -> LaunchDescription:
    """An argument for each parameter in `known` and each name in `extra`, empty unless given."""

    def checked_nodes(context: LaunchContext) -> Sequence[Any]:
        refuse_misspelt_arguments(context, list(descriptions))
        return nodes(context)

    descriptions = {each.name: each.metadata["valid"] for each in known} | {**extra, **_COMMON}
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]
    # Without a group, the next included file would find these empty values instead of its defaults.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=checked_nodes)])])


def launched_node(
    context: LaunchContext,
    name: str,
    executable: str,
    known: "Sequence[Field[Any]]",
    defaults: str,
    remappings: list[tuple[str, str]],
    *,
    more: Mapping[str, type] | None = None,
) -> Node:
    """`more` has the types of further arguments that are parameters."""
    given = context.launch_configurations
    types = {each.name: each.type for each in known} | {"use_sim_time": bool, **(more or {})}
    overrides = {
        key: ParameterValue(LaunchConfiguration(key), value_type=str if kind is str else None)
        for key, kind in types.items()
        if given.get(key)
    }
    sources = config_file(defaults), _params_file(context), overrides
    return Node(
        package="rt_seg_ros",
        executable=executable,
        name=name,
        namespace=given["namespace"],
        parameters=[each for each in sources if each],
        remappings=remappings,
        output="screen",
    )


def launched_cameras(context: LaunchContext, node_name: str) -> list[str]:
    """The names that the node will find in its `cameras` parameter."""
    given, path = context.launch_configurations, _params_file(context)
    if given["cameras"] or not path:
        return camera_names(given["cameras"])
    settings = settings_for(full_name(context, node_name), path)
    return camera_names(",".join(settings.get("cameras", ())))


def full_name(context: LaunchContext, name: str) -> str:
    """Of a node or a topic, in our namespace and any that an including file has pushed."""
    given = context.launch_configurations
    pushed = "" if given["namespace"].startswith("/") else given.get("ros_namespace", "")
    parts = f"{pushed}/{given['namespace']}/{name}".split("/")
    return "".join(f"/{part}" for part in parts if part)


def topic_per_camera(context: LaunchContext, argument: str, cameras: Sequence[str]) -> list[str]:
    """From an argument that lists them. Each is empty if it is not given."""
    listed = context.launch_configurations.get(argument, "").split(",")
    topics = [topic.strip() for topic in listed if topic.strip()]
    if topics and len(topics) != len(cameras):
        raise SettingError(f"{argument} needs one topic per name in the cameras argument")
    return topics or [""] * len(cameras)


def camera_remappings(
    context: LaunchContext, argument: str, topic: str, cameras: Sequence[str]
) -> list[tuple[str, str]]:
    """From each camera's `topic` to the one that the argument lists for it."""
    pairs = zip(cameras, topic_per_camera(context, argument, cameras), strict=True)
    return [(camera_topic(camera, topic), theirs) for camera, theirs in pairs if theirs]


def is_switched_on(context: LaunchContext, argument: str) -> bool:
    value = context.launch_configurations[argument].lower() or "false"
    SettingError.unless_one_of(argument, value, ("true", "false"))
    return value == "true"


def refuse_misspelt_arguments(context: LaunchContext, ours: Sequence[str]) -> None:
    declared = declared_arguments(context)
    stray = [name for name in context.launch_configurations if name not in declared]
    refuse_misspelt("launch argument", stray, ours)


def declared_arguments(context: LaunchContext) -> dict[str, str]:
    """Each argument's first description, in all the launch files from the top one down."""
    top = getattr(context.get_locals_as_dict().get("event"), "launch_description", None)
    return {each.name: each.description for each in top.get_launch_arguments()} if top else {}


def config_file(name: str) -> Path:
    return get_package_share_path("rt_seg_ros") / "config" / name


def _params_file(context: LaunchContext) -> Path | None:
    if not context.launch_configurations["params_file"]:
        return None
    path = Path(context.launch_configurations["params_file"]).expanduser()
    if not path.is_file():  # launch would carry on without it
        raise SettingError(f"params_file {path} is not a file; give a YAML file's path")
    return path
