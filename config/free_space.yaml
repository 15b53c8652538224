# Defaults of free_space.launch.py.
/**:
  ros__parameters:
    drivable: road           # class names or ids, such as road,sidewalk
    ground_frame: base_link  # of the scan and the grid; level, and moving with the vehicle
    ground_height: 0.0       # the ground's z in ground_frame
    camera_pose: ""          # the optical frame in ground_frame, x y z qx qy qz qw; empty for tf
    rectified: false         # true if the segmented image is rectified
    max_range: 30.0          # metres
    resolution: 0.1          # metres a cell
