"""Names for the arrays that cross module boundaries."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Rgb = NDArray[np.uint8]  # height x width x 3
    Mask = NDArray[np.uint8]  # height x width
    Floats = NDArray[np.float32]
else:
    Rgb = Mask = Floats = np.ndarray
