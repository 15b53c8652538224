"""Publishes the drivable ground as a scan and a grid, from a running segmentation node's mask.

ros2 launch rt_seg_ros free_space.launch.py camera_info_topic:=/my/camera/camera_info
"""

from launch import LaunchDescription

from rt_seg_ros.ros.free_space.launching import free_space_launch


def generate_launch_description() -> LaunchDescription:
    return free_space_launch(defaults="free_space.yaml")
