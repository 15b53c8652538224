"""Labels for a point cloud, from a mask."""
