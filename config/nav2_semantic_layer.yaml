# kiwicampus' semantic_segmentation_layer on a depth camera, for the bundled weights' classes.
# Add semantic_layer to the costmap's plugins, before its inflation layer. See docs/stacks.md.
local_costmap:
  local_costmap:
    ros__parameters:
      semantic_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        observation_sources: camera
        camera:
          segmentation_topic: /segmentation/mask
          confidence_topic: /segmentation/confidence
          labels_topic: /segmentation/label_info
          pointcloud_topic: /camera/depth_registered/points  # one point per pixel of the mask
          use_cost_selection: true  # a cell takes its costliest pixel, not its surest
          max_obstacle_distance: 5.0
          tile_map_decay_time: 2.0
          class_types: [drivable, blocked]
          drivable:
            classes: [road]
            base_cost: 0
            max_cost: 0
          blocked:
            classes: [sidewalk, building, wall, fence, pole, traffic_light, traffic_sign,
                      vegetation, terrain, sky, person, rider, car, truck, bus, train,
                      motorcycle, bicycle, obstacle]
            base_cost: 254
            max_cost: 254
            dominant_priority: true
