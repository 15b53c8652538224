"""DINOv2 on a camera: ros2 launch rt_seg_ros dino.launch.py image_topic:=/my/camera"""

from launch import LaunchDescription

from rt_seg_ros.ros.segmentation.launching import segmentation_launch


def generate_launch_description() -> LaunchDescription:
    return segmentation_launch(defaults="dino.yaml")
