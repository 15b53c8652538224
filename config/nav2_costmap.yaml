# A Nav2 local costmap that reads free_space's scan. See docs/stacks.md.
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
      plugins: [free_space_layer, inflation_layer]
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
          # Set this to the figure that free_space logs. Below it, Nav2 clears unseen ground.
          raytrace_min_range: 8.0
          raytrace_max_range: 30.0
          obstacle_min_range: 0.0
          # Below free_space's max_range, or Nav2 marks an obstacle at the end of each open ray.
          obstacle_max_range: 25.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 3.0
