"""Names for the arrays that cross module boundaries."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Rgb = NDArray[np.uint8]  # height x width x 3
    Mask = NDArray[np.uint8]  # height x width
    Floats = NDArray[np.float32]
else:
    Rgb = Mask = Floats = np.ndarray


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
