"""Weights files: the project's format, published checkpoints and the bundled files."""
