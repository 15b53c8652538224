"""Labels a lidar's points from the mask of a running segmentation node.

ros2 launch rt_seg_ros lidar_painter.launch.py cloud_topic:=/my/points camera_info_topic:=/my/info
"""

from launch import LaunchDescription

from rt_seg_ros.ros.painter.launching import painter_launch


def generate_launch_description() -> LaunchDescription:
    return painter_launch(defaults="lidar_painter.yaml")
