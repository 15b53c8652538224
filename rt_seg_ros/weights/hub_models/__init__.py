"""Segmentation models of the transformers library, run as networks of ours."""
