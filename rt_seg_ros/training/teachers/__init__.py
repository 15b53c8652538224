"""Slow, accurate models that label frames for a fast one to learn from."""
