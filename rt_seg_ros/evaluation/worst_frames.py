"""The frames on which a model is most wrong, with pictures for the report."""

from typing import NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.overlays import colorize

_PICTURE_WIDTH = 480
_WRONG = (255, 40, 40)


class WorstFrame(NamedTuple):
    wrong: float  # percent of its labelled pixels
    name: str
    stamp: str
    image: Rgb
    predicted: Mask  # these two hold indices into the common classes
    true: Mask

    def pictures(self, classes: Classes) -> dict[str, Rgb]:
        wrong = (self.true < len(classes)) & (self.predicted != self.true)
        return {
            "image": self.image,
            "prediction": colorize(self.predicted, classes),
            "label": colorize(self.true, classes),
            "error": np.where(wrong[..., None], np.array(_WRONG, np.uint8), self.image // 3),
        }


def small(pixels: Rgb) -> Rgb:
    """A frame or a mask at the size of the report's pictures."""
    full = Size.of(pixels)
    size = _PICTURE_WIDTH, int(np.clip(_PICTURE_WIDTH * full.height / full.width, 1, 960))
    method = cv2.INTER_LINEAR if pixels.ndim == 3 else cv2.INTER_NEAREST
    return cv2.resize(pixels, size, interpolation=method)
