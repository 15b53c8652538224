"""The node that turns masks into a scan and a grid of the drivable ground."""
