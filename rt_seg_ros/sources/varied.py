"""Chooses frames that differ from each other, for labelling and for training."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.blindness import blindness
from rt_seg_ros.sources.footage import Footage, Frame

_CANDIDATES_PER_FRAME, _FEWEST_CANDIDATES = 4, 200
_THUMBNAIL = (16, 9)


def varied_frames(
    footage: Footage, count: int, worth: Callable[[Rgb], float] | None = None
) -> Iterator[Frame]:
    """Up to `count` frames from all over the footage, in its order; no blind ones, no copies.

    Each is as unlike those chosen before it as can be, times its `worth`. The footage is sampled
    twice, so that no frames are held.
    """
    candidates = max(_CANDIDATES_PER_FRAME * count, _FEWEST_CANDIDATES)
    names, looks, worths = [], [], []
    sampled = min(candidates, footage.count or candidates)
    for frame in tqdm(footage.sample(candidates), "Looking", sampled, unit="frame", leave=False):
        if not blindness(frame.rgb):
            names.append(frame.name)
            looks.append(thumbnail(frame.rgb))
            worths.append(worth(frame.rgb) if worth else 1.0)
    if not names:
        raise InputError("no frame shows a usable picture; see the messages above, and the camera")
    chosen = {names[n] for n in _far_apart(np.array(looks), np.array(worths), count)}
    return (frame for frame in footage.sample(candidates) if frame.name in chosen)


def thumbnail(rgb: Rgb) -> Floats:
    """A frame's rough look, as one row of values on 0-255."""
    thinned = cv2.resize(rgb, (8 * _THUMBNAIL[0], 8 * _THUMBNAIL[1]))
    return cv2.resize(thinned.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()


def _far_apart(looks: Floats, worths: Any, count: int) -> list[int]:
    chosen: list[int] = []
    distances = np.full(len(looks), np.inf)  # to the nearest chosen frame
    gains = worths
    while len(chosen) < count and distances.any():
        chosen.append(int(np.argmax(np.where(distances > 0, gains, -1))))
        distances = np.minimum(distances, np.abs(looks - looks[chosen[-1]]).mean(1))
        gains = distances * worths
    return chosen
