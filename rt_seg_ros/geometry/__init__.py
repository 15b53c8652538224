"""From a mask to the world: a lidar's points, and the ground."""
