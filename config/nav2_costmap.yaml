# A Nav2 local costmap that reads free_space's scan, and a lidar's near the vehicle.
# See docs/stacks.md.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 1.0
      update_frequency: 10.0
      publish_frequency: 2.0
      rolling_window: true
      width: 60
      height: 60
      resolution: 0.1
      track_unknown_space: true  # or all that was never seen is free
      plugins: [free_space_layer, near_field_layer, inflation_layer]
      # A layer of its own: in a shared one, a lidar would clear the kerbs that it looks over.
      free_space_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -10.0  # the scan lies on the ground, at whatever height that is in odom
        max_obstacle_height: 10.0
        observation_sources: camera
        camera:
          topic: /segmentation/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          # The first figure that free_space logs. With a lower one, Nav2 clears unseen ground.
          raytrace_min_range: 8.0
          raytrace_max_range: 30.0
          obstacle_min_range: 0.0
          # Below the second figure, or Nav2 marks an obstacle at the end of each open ray.
          # This suits a camera that is at least a metre up.
          obstacle_max_range: 12.0
      # The camera cannot see the ground around the vehicle, which would stay unknown.
      near_field_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        observation_sources: lidar
        lidar:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          raytrace_min_range: 0.0
          # Just past the camera's raytrace_min_range, and below the lidar's own range_max.
          raytrace_max_range: 8.5
          obstacle_min_range: 0.0
          obstacle_max_range: 8.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 3.0
