"""STDC on a camera: ros2 launch rt_seg_ros stdc.launch.py image_topic:=/my/camera

Pick the model and its resolution with, say, model:=stdc2 input_width:=1024 input_height:=512.
"""

from launch import LaunchDescription

from rt_seg_ros.ros.segmentation.launching import segmentation_launch


def generate_launch_description() -> LaunchDescription:
    return segmentation_launch(defaults="stdc.yaml")
