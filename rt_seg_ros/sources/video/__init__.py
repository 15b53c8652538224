"""Video streams, in a file or in a bag."""
