"""The lidar painter node."""
