"""What the painter and the free-space node both read: masks, poses and odometry."""
