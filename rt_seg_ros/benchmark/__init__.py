"""Everything behind `rt-seg bench`."""
