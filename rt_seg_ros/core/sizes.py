"""Widths and heights."""

from typing import NamedTuple

from rt_seg_ros.core.arrays import Rgb

Sides = tuple[int | None, int | None]  # width and height; None follows the frame's shape


class Size(NamedTuple):
    """Width first, as cameras and OpenCV state it."""

    width: int
    height: int

    @classmethod
    def of(cls, image: Rgb) -> "Size":
        return cls(image.shape[1], image.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        """Height first, as numpy and torch state it."""
        return self.height, self.width

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"
