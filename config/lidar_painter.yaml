# Defaults of lidar_painter.launch.py.
/**:
  ros__parameters:
    max_skew: 0.1        # seconds between the stamps of a cloud and its mask
    max_wait: 0.5        # seconds that a cloud waits for a nearer mask
    rectified: false     # true if the segmented image is rectified
    lidar_to_camera: ""  # x y z qx qy qz qw, or a 3x4 matrix; empty for /tf_static
