"""Ways to run a network from frame to mask."""
