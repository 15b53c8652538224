# Defaults of lidar_painter.launch.py.
/**:
  ros__parameters:
    cameras: ""          # names such as front,rear; empty for one camera
    max_skew: 0.1        # seconds between the stamps of a cloud and its mask
    max_wait: 0.5        # seconds that a cloud waits for a nearer mask
    occlusion: true      # points hidden from the camera get 255
    deskew: true         # false if the cloud is already corrected for motion within the scan
    lidar_pose: ""       # in the odometry's child frame, x y z qx qy qz qw; empty for tf
    rectified: false     # true if the segmented image is rectified
    field_of_view: 0.0   # degrees across, for a camera without CameraInfo
    lidar_to_camera: ""  # x y z qx qy qz qw, or a 3x4 matrix; empty for tf
