"""Sizes beyond which input is refused."""

MAX_FRAME_SIDE = 8192
INPUT_SIDES = range(32, 4097)
