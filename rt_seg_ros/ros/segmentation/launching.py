"""Behind the segmentation node's launch files."""

import re
from dataclasses import fields
from typing import Any

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, LogInfo
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.ros import launching
from rt_seg_ros.ros.segmentation import parameters

_ARGUMENTS = {
    "image_topic": "The camera's topic, or one per camera; empty for camera/image_raw",
    "rviz": "true to show the overlay in RViz",
    "free_space": "true to start free_space.launch.py for each camera; its arguments work here",
    "camera_info_topic": "For free_space, one per camera; empty for the one beside image_topic",
}
# Many robots' launch files have arguments of these names, for a URDF file or a serial port.
_OUR_VALUES = {"model": "|".join(("", *MODELS)), "device": r"|auto|cpu|cuda(:\d+)?"}


def segmentation_launch(*, defaults: str) -> LaunchDescription:
    def nodes(context: LaunchContext) -> list[Any]:
        cameras = launching.launched_cameras(context, "segmentation")
        actions = _without_parents_arguments(context)
        node = _segmentation(context, cameras, defaults)
        if launching.is_switched_on(context, "rviz"):
            actions.append(_rviz(_namespace(context, cameras[0])))
        if launching.is_switched_on(context, "free_space"):
            actions += _free_space(context, cameras)
        return [*actions, node]  # last, so that it does not outlive another's failure to start

    return launching.launch_description(parameters.ALL, _ARGUMENTS, nodes)


def _segmentation(context: LaunchContext, cameras: list[str], defaults: str) -> Node:
    per_camera: dict[str, Any] = {
        f"{camera}.{each.name}": each.type
        for camera in filter(None, cameras)
        for each in fields(parameters.CameraParameters)
    }
    launching.refuse_misspelt_arguments(context, list(per_camera))
    given = context.launch_configurations
    given.update({name: str(value) for name, value in parameters.outdated_by(given).items()})
    return launching.launched_node(
        context,
        "segmentation",
        "segmentation_node",
        parameters.ALL,
        defaults,
        launching.camera_remappings(context, "image_topic", "camera/image_raw", cameras),
        more=per_camera,
    )


def _without_parents_arguments(context: LaunchContext) -> list[Any]:
    """An included file sees its parent's arguments. One that cannot be ours is left to it."""
    given, declared, notes = (
        context.launch_configurations,
        launching.declared_arguments(context),
        [],
    )
    for each in parameters.ALL:
        is_parents = declared.get(each.name, each.metadata["valid"]) != each.metadata["valid"]
        if is_parents and not re.fullmatch(_OUR_VALUES.get(each.name, ".*"), given[each.name]):
            value, given[each.name] = given[each.name], ""
            notes.append(LogInfo(msg=f"{each.name}:={value} is left to the including file"))
    return notes


def _rviz(namespace: str) -> Node:
    if "rviz2" not in get_packages_with_prefixes():
        raise SettingError("rviz:=true needs the rviz2 package; install it, or leave rviz out")
    arguments = ["-d", str(launching.config_file("segmentation.rviz"))]
    return Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=arguments)


def _free_space(context: LaunchContext, cameras: list[str]) -> list[GroupAction]:
    given = context.launch_configurations
    if len(cameras) > 1 and given.get("camera_pose"):
        raise SettingError("camera_pose is one camera's; publish each camera's pose on /tf_static")
    path = get_package_share_path("rt_seg_ros") / "launch" / "free_space.launch.py"
    images = launching.topic_per_camera(context, "image_topic", cameras)
    infos = launching.topic_per_camera(context, "camera_info_topic", cameras)
    return [
        GroupAction(
            [IncludeLaunchDescription(PythonLaunchDescriptionSource(str(path)))],
            launch_configurations={
                "namespace": _namespace(context, camera),
                "camera_info_topic": _seen_from(context, camera, info or _info_beside(image)),
                "cloud_topic": _seen_from(context, camera, given.get("cloud_topic", "")),
                "odom_topic": _seen_from(context, camera, given.get("odom_topic") or "odom"),
            },
        )
        for camera, image, info in zip(cameras, images, infos, strict=True)
    ]


def _info_beside(image_topic: str) -> str:
    """By image_transport's convention."""
    folder, slash, name = image_topic.removesuffix("/compressed").rpartition("/")
    return name and f"{folder}{slash}camera_info"


def _seen_from(context: LaunchContext, camera: str, topic: str) -> str:
    """A relative topic is meant in the segmentation node's namespace, not in the camera's."""
    if camera and topic and not topic.startswith("/"):
        return launching.full_name(context, topic)
    return topic


def _namespace(context: LaunchContext, camera: str) -> str:
    namespace = context.launch_configurations["namespace"]
    return f"{namespace.rstrip('/')}/{camera}" if namespace and camera else namespace or camera
