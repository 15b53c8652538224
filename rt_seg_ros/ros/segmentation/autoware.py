"""A mask as Autoware's segmentation point-cloud fusion reads it."""

from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import Classes

# By id: Autoware's name, then the Cityscapes classes that count as it.
_CLASSES = (
    "unknown",
    "building",
    "wall",
    "obstacle fence pole",
    "traffic_light",
    "traffic_sign",
    "person rider",
    "vehicle car truck bus train",
    "bike motorcycle bicycle",
    "road",
    "sidewalk",
    "road_paint",
    "curbstone",
    "crosswalk",
    "vegetation terrain",
    "sky",
)
_IDS = {name: number for number, names in enumerate(_CLASSES) for name in names.split()}
_RUN = np.dtype([("id", "u1"), ("length", "=i4")])


def run_lengths(mask: Mask, classes: Classes) -> Any:
    """The bytes of the runs, row after row. Whatever Autoware has no class for is unknown."""
    theirs = np.zeros(256, np.uint8)
    for each in classes:
        theirs[each.id] = _IDS.get(each.name.lower().replace(" ", "_"), 0)
    pixels = mask.ravel()
    starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
    runs = np.empty(len(starts), _RUN)
    runs["id"], runs["length"] = theirs[pixels[starts]], np.diff(starts, append=pixels.size)
    return runs.view(np.uint8)
