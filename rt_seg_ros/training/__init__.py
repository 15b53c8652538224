"""Everything behind `rt-seg train`."""
