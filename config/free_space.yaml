# Defaults of free_space.launch.py.
/**:
  ros__parameters:
    drivable: road           # class names or ids, such as road,sidewalk
    ground_frame: base_link  # of the scan and the grid; level, and moving with the vehicle
    ground_height: 0.0       # the ground's z in ground_frame
    camera_pose: ""          # the optical frame in ground_frame, x y z qx qy qz qw; empty for tf
    rectified: false         # true if the segmented image is rectified
    field_of_view: 0.0       # degrees across, for a camera without CameraInfo
    slope_tolerance: 2.0     # degrees of slope and pitch to allow for; 0 takes the ground as flat
    max_range: 30.0          # metres
    resolution: 0.1          # metres a cell

    # With a cloud on `points`:
    cloud_pose: ""           # its frame in ground_frame, x y z qx qy qz qw; empty for tf
    obstacle_height: 0.25    # metres above the measured ground, from which a point ends a ray
    clearance: 3.0           # metres; points higher up are driven under
    vehicle_box: ""          # "x_min x_max y_min y_max" around the vehicle's own points
    deskew: true             # false if the cloud is already corrected for motion within the scan
