"""Boxes around objects, as detection data sets have them."""

from typing import NamedTuple


class Box(NamedTuple):
    """In pixels of the frame, from its top left corner, and never reaching outside it."""

    class_id: int
    left: float
    top: float
    right: float
    bottom: float
