"""The engines for NVIDIA GPUs."""
