"""From a mask to the world: labels for a lidar's points, and the free ground."""
